import * as z from "zod";
import { FORMAT_NAMES } from "../config/format-names.ts";
import { durationSchema, percentSchema } from "../config/values.ts";
import { DEFAULT_STACK } from "../ec2/names.ts";
import { ACCEPT_LABEL } from "../github/acceptance.ts";
import { costTextSchema } from "../result/cost.ts";
import { UserError } from "../util/errors.ts";

const text = z.string().optional();
const flag = z.stringbool({ error: "write true or false" });

function createListSchema(separator: RegExp): z.ZodType<string[], string | undefined> {
  return text.transform((given = "") =>
    given
      .split(separator)
      .map((item) => item.trim())
      .filter(Boolean),
  );
}

/** The inputs of action.yml, where `acceptLabel` is `accept-label`. An empty input takes its default. */
export const inputsSchema = z.object({
  command: z
    .enum([
      "run",
      "measure",
      "publish",
      "compare",
      "plan",
      "build",
      "gate",
      "start",
      "watch",
      "stop",
      "check-ec2",
      "fetch-history",
      "study",
      "study-cost",
      "nightly",
      "history",
    ])
    .default("run"),
  token: text,
  workingDirectory: z.string().default("."),
  config: text,
  base: text,
  // The name of a matrix's task can hold commas, between its brackets.
  tasks: createListSchema(/\n|,(?![^[\n]*\])/),
  tags: createListSchema(/[\n,]/),
  budget: durationSchema.optional(),
  result: text,
  junit: text,
  html: text,
  pprof: text,
  linkReport: flag.default(false),
  variants: createListSchema(/[\n,]/),
  aa: z
    .string()
    .regex(/^[1-9]\d{0,2}$/, "write a number of runs, such as 20")
    .transform(Number)
    .optional(),
  sshFrom: text,
  name: z.string().max(100).default("Noisegate"),
  comment: flag.default(true),
  check: flag.default(true),
  acceptLabel: z.string().default(ACCEPT_LABEL),
  baseFile: text,
  patchFile: text,
  format: z.enum(FORMAT_NAMES).optional(),
  threshold: percentSchema.optional(),
  logs: text,
  inventory: text,
  shard: text,
  baseArtifact: text,
  patchArtifact: text,
  ref: text,
  artifacts: text,
  buildSecrets: text,
  results: text,
  jobs: createListSchema(/[\n,]/),
  earlierRun: z.string().regex(/^\d+$/, "give the id of a run").optional(),
  role: text,
  region: text,
  stack: z.string().default(DEFAULT_STACK),
  clusters: createListSchema(/[\n,]/),
  labels: createListSchema(/[\n,]/),
  runnerToken: text,
  appId: text,
  appPrivateKey: text,
  cost: costTextSchema.optional(),
  store: text,
  snapshot: text,
  outbox: text,
  dashboard: text,
  issues: flag.default(true),
});
export type Inputs = Readonly<z.output<typeof inputsSchema>>;

export function getInputName(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function parseInputs(read: (name: string) => string): Inputs {
  const given = Object.keys(inputsSchema.shape).map((key) => [key, read(getInputName(key)) || undefined]);
  const parsed = inputsSchema.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(
    ({ path, message }) => `Input "${getInputName(String(path[0]))}": ${message}.`,
  );
  throw new UserError(problems.join("\n"));
}

/** Returns the input `key`, or throws if it is not set. */
export function requireInput<Key extends keyof Inputs>(inputs: Inputs, key: Key): NonNullable<Inputs[Key]> {
  const value = inputs[key];
  if (value === undefined)
    throw new UserError(`The command "${inputs.command}" needs the input "${getInputName(key)}".`);
  return value;
}

/**
 * The workflows name artifacts after the gate, and find them by a glob, so `name` is validated before any
 * cost is incurred.
 */
export function requireArtifactName({ name }: Pick<Inputs, "name">): void {
  const [character] = /["*/:<>?[\\{|]/.exec(name) ?? [];
  if (character === undefined) return;
  throw new UserError(
    `Input "name": an artifact cannot be named after "${name}". Give a \`name\` without ${character}`,
  );
}
