import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "../../src/result/redact.ts";

const redactText = (text, env = {}, declared = []) => new Redactor(declared, env).redactText(text);

test("a failure loses the job's secrets and keeps the rest", () => {
  const env = {
    DB_PASSWORD: "hunter22",
    SSH_KEY: "first-line\nsecond-line",
    USE_TOKEN: "true",
    PATH: "/usr/bin",
  };
  const failure = {
    message: "login with hunter22 failed",
    side: "patch" as const,
    output: "second-line\n/usr/bin/true mongodb://app:s3cret@db:27017/x",
  };
  expect(new Redactor([], env).redactFailure(failure)).toEqual({
    message: "login with *** failed",
    side: "patch",
    output: "***\n/usr/bin/true mongodb://app:***@db:27017/x",
  });
});

test.each([
  ["redis://:pw@cache:6379", "redis://:***@cache:6379"],
  ["postgres://app:p@ss/w:rd@db/x", "postgres://app:***@db/x"],
  ["https://0123456789abcdefghijklmnop@example.com/a.git", "https://***@example.com/a.git"],
  ["app:pw@tcp(db:3306)/x", "app:***@tcp(db:3306)/x"],
  ["jdbc:oracle:thin:app/pw@db:1521", "jdbc:oracle:thin:app/***@db:1521"],
  [
    "jdbc:postgresql://db/x?user=app&password=pw&ssl=true",
    "jdbc:postgresql://db/x?user=app&password=***&ssl=true",
  ],
  ["Server=db;Uid=app;Pwd={p;w};Database=x", "Server=db;Uid=app;Pwd=***;Database=x"],
  ["host=db password='p w' dbname=x", "host=db password=*** dbname=x"],
  ["AccountName=a;AccountKey=abc/def==;Suffix=b", "AccountName=a;AccountKey=***;Suffix=b"],
  [
    "https://example.com/k?X-Amz-Expires=60&X-Amz-Signature=abc1",
    "https://example.com/k?X-Amz-Expires=60&X-Amz-Signature=***",
  ],
  ["> Authorization: Bearer abc.def", "> Authorization: Bearer ***"],
])("masks the credential in %s", (text, expected) => {
  expect(redactText(text)).toBe(expected);
  expect(redactText(expected)).toBe(expected);
});

test.each([
  "http://localhost:4873/@scope/name",
  "ssh://git@example.com/a.git",
  "http://db:8080 failed; write to ops@example.com",
  "PWD=/home/app",
  "psql password=$DB_PASSWORD",
])("leaves %s unchanged", (text) => {
  expect(redactText(text)).toBe(text);
});

test("masks the password of a URL variable where it is printed alone", () => {
  const env = { DATABASE_URL: "postgres://app:made%2Fup42@db/x" };
  expect(redactText("rejected made/up42 for app", env)).toBe("rejected *** for app");
});

test("masks the URL, JSON and Base64 encodings of a secret", () => {
  const secret = 'made/up"42';
  const encodings = [encodeURIComponent(secret), JSON.stringify(secret), btoa(secret)];
  expect(redactText(encodings.join(" "), {}, [secret])).toBe('*** "***" ***==');
});

test("a short or common secret changes no name, and no part of a word or number", () => {
  const redactor = new Redactor(["1"], {
    DB_PASSWORD: "postgres",
    PIN_SECRET: "123456",
    MAX_TOKENS: "100000",
  });
  expect(redactor.redactName("postgres insert/123456")).toBe("postgres insert/123456");
  const text = "postgresql ran 1 of 100000 in 0.123456 s, 1234567 ops";
  expect(redactor.redactText(text)).toBe(text);
  expect(redactor.redactText("tried postgres and 123456.")).toBe("tried *** and ***.");
});

test("names that differ only in a secret stay distinct", () => {
  const redactor = new Redactor([], {});
  const names = ["get redis://:a@db", "get redis://:b@db", "get redis://:a@db"];
  const redacted = names.map((name) => redactor.redactName(name));
  expect(redacted).toEqual(["get redis://:***@db", "get redis://:***@db #2", "get redis://:***@db"]);
  expect(redacted.map((name) => redactor.redactName(name))).toEqual(redacted);
});

test("a declared secret is masked in any text around it", async () => {
  const secrets = fc.stringMatching(/^[!-)+-~]{6,30}$/).map((text) => `k${text}7`);
  await fc.assert(
    fc.property(secrets, fc.string(), fc.string(), (secret, before, after) => {
      expect(redactText(before + secret + after, {}, [secret])).not.toContain(secret);
    }),
    { seed: 1 },
  );
});

test("masks what remains of a secret in truncated text", () => {
  expect(redactText("up-secret-4711 failed: made-up-se…cret-4711 end", {}, ["made-up-secret-4711"])).toBe(
    "*** failed: ***…*** end",
  );
});
