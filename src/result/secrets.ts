import { unescape as unescapeQuery } from "node:querystring";

const MASK = "***";
const MIN_FRAGMENT_LENGTH = 6;

const SECRET_VARIABLE =
  /TOKEN(?!IZ|S($|_))|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)KEY|(^|_)(KEY|PASS|PAT|AUTH)$|_(PWD|PW)$|_KEY_|WEBHOOK/i;
/** Values that are settings whatever their variable is called. */
const SETTING = /^(true|false|none|null|auto|enabled|disabled|default|[\d.]{1,5}|.{0,3})$/i;

const SECRET_PARAMETER =
  "(?:password|passwd|pwd|secret|token|signature|sig|credential|(?:api|access|account|secret)[-_]?key)";
/** In each pattern, group 1 is kept and group 2 is a credential. Every repetition is bounded, so matching is linear. */
const CREDENTIAL_PATTERNS = [
  // scheme://user:password@host, where the password may hold an unescaped `@` or `/`. A port and a path are no password.
  /(:\/\/[^\s:/"']{0,256}:)(?!\d{1,5}[/?#,])((?:(?!:\/\/)[^\s"]){1,1024})(?=@[\w[/])/g,
  // https://token@host
  /(:\/\/)([\w.~%-]{20,1024})(?=@)/g,
  // user:password@tcp(host), for Go's MySQL driver, and jdbc:oracle:thin:user/password@host.
  /(\w:)([^\s:]{1,256})(?=@(?:tcp|unix)\()/g,
  /(jdbc:oracle:\w{1,8}:\w{1,128}\/)([^\s@]{1,256})(?=@)/g,
  /(\bauthorization["']?: ?["']?(?:basic|bearer|token) )([\w.~+/=-]{1,8192})/gi,
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s)([\w\s+/=\\]{1,16384})/g,
  // A parameter of a URL's query or of a connection string.
  new RegExp(
    String.raw`([?&;](?:[\w-]{0,32}[-_])?${SECRET_PARAMETER}=)(?!\$)(\{[^}]{1,256}\}|[^\s&;"']{1,8192})`,
    "gi",
  ),
  /((?:password|passwd)=)(?!\$)('[^'\n]{1,256}'|"[^"\n]{1,256}"|\{[^}\n]{1,256}\}|[^\s&;"']{1,256})/gi,
];

/** Masks what has the syntax of a credential, whether or not its value is known. */
function maskCredentials(text: string): string {
  return CREDENTIAL_PATTERNS.reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}`), text);
}

/**
 * The secrets of a process: `declared`, the values of variables that are named like secrets, and the credentials
 * inside any variable, such as the password in `DATABASE_URL`. Each line of a multi-line value is a secret.
 */
export function findSecrets(env: NodeJS.ProcessEnv, declared: readonly string[]): string[] {
  const named = Object.entries(env).flatMap(([name, value = ""]) =>
    SECRET_VARIABLE.test(name) ? value : [],
  );
  const embedded = [...Object.values(env), ...declared].flatMap((value = "") =>
    CREDENTIAL_PATTERNS.flatMap((pattern) =>
      [...value.matchAll(pattern)].flatMap(([, , credential = ""]) => [
        credential,
        unescapeQuery(credential),
      ]),
    ),
  );
  const lines = [...declared, ...named, ...embedded].flatMap((value) => value.split("\n"));
  return [...new Set(lines.map((line) => line.trim()))].filter((line) => !SETTING.test(line));
}

/** Whether `secret` is unlikely to occur by coincidence, as `postgres` or `123456` may in a metric's name. */
export function isDistinctive(secret: string): boolean {
  const hasLetter = /\p{L}/u.test(secret);
  return hasLetter && (secret.length >= 20 || (secret.length >= 8 && /[\d!#$%&*+=?@^]/.test(secret)));
}

/** Creates a function that masks `secrets`. One that is not distinctive is masked only as a whole word or number. */
export function createMasker(secrets: readonly string[]): (text: string) => string {
  if (secrets.length === 0) return maskCredentials;
  const alternatives = secrets
    .toSorted((a, b) => b.length - a.length)
    .flatMap((secret) =>
      isDistinctive(secret)
        ? listEncodings(secret).map((encoded) => RegExp.escape(encoded))
        : String.raw`(?<![a-zA-Z\d]|\d\.)${RegExp.escape(secret)}(?![a-zA-Z\d]|\.\d)`,
    );
  const pattern = new RegExp(alternatives.join("|"), "g");
  return (text) => maskCredentials(text.replace(pattern, MASK));
}

/** Masks the rest of a secret where text was truncated: at the start of an output's tail, or at an ellipsis. */
export function maskTruncated(text: string, secrets: readonly string[]): string {
  const pieces = text.split("…");
  return pieces
    .map((piece, index) => {
      let masked = piece;
      for (const secret of secrets) {
        for (let length = secret.length - 1; length >= MIN_FRAGMENT_LENGTH; length--) {
          if (masked.startsWith(secret.slice(-length))) masked = MASK + masked.slice(length);
          const isBeforeEllipsis = index < pieces.length - 1 && masked.endsWith(secret.slice(0, length));
          if (isBeforeEllipsis) masked = masked.slice(0, -length) + MASK;
        }
      }
      return masked;
    })
    .join("…");
}

/** The forms in which a program commonly prints `secret`: raw, in a URL, in JSON and in Base64. */
function listEncodings(secret: string): string[] {
  const base64 = Buffer.from(secret).toString("base64").replace(/=+$/, "");
  return [
    ...new Set([
      secret,
      encodeURIComponent(secret.toWellFormed()),
      JSON.stringify(secret).slice(1, -1),
      base64,
    ]),
  ];
}
