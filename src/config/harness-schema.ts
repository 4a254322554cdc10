import { isAbsolute, normalize } from "node:path";
import * as z from "zod";
import type { Problem } from "./problems.ts";
import type { TaskDefinition } from "./schema.ts";
import { commandSchema, createListSchema, durationSchema, scalarSchema } from "./values.ts";

const pathSchema = z
  .string()
  .refine(
    (path) => !isAbsolute(path) && !/^\.\.(\/|$)/.test(normalize(path)),
    "write a path inside the repository, from its root",
  );

/** The keys that tell a harness where its benchmarks are. */
const locationKeys = {
  packages: createListSchema(pathSchema)
    .optional()
    .describe("For go, criterion and divan: directories, such as ./store or ./store/... Default: ./..."),
  targets: createListSchema(z.string())
    .optional()
    .describe("For criterion and divan: the names of Cargo's bench targets. Default: all"),
  features: createListSchema(z.string())
    .optional()
    .describe("For criterion and divan: Cargo features to enable, beside those that a target requires"),
  classpath: createListSchema(pathSchema)
    .optional()
    .describe(
      "For `harness: jmh`: the jars and class directories that `build` makes. DIRECTORY/* names every jar in it",
    ),
  programs: createListSchema(pathSchema)
    .optional()
    .describe("For `harness: google-benchmark`: the benchmark programs that `build` makes"),
  directory: pathSchema
    .optional()
    .describe("For pytest-benchmark, Vitest and tinybench: the project's directory. Default: the root"),
  files: createListSchema(pathSchema)
    .optional()
    .describe("For pytest-benchmark and Vitest: files or directories to search. For tinybench: the scripts"),
  command: commandSchema
    .optional()
    .describe("Starts pytest or a tinybench script. Default: `python3 -m pytest`, or `node`"),
  args: createListSchema(scalarSchema)
    .optional()
    .describe("Further arguments for `vitest bench` or a tinybench script"),
};
type LocationKey = keyof typeof locationKeys;
const LOCATION_KEYS = Object.keys(locationKeys) as LocationKey[];

/** `true` for an optional key. For a required key, the remedy that is shown when it is missing. */
type KeyRules = Partial<Record<LocationKey, true | string>>;

/** To add a harness, list its location keys here, and register it in experiment/harnesses/expand.ts. */
const HARNESS_KEY_RULES = {
  go: { packages: true },
  "google-benchmark": { programs: "name the programs that `build` makes" },
  "pytest-benchmark": { directory: true, files: true, command: true },
  vitest: { directory: true, files: true, args: true },
  tinybench: { directory: true, files: "name the scripts that use tinybench", command: true, args: true },
  criterion: { packages: true, targets: true, features: true },
  divan: { packages: true, targets: true, features: true },
  jmh: { classpath: "name the jars and class directories that `build` makes, including JMH's" },
} satisfies Record<string, KeyRules>;
export type HarnessName = keyof typeof HARNESS_KEY_RULES;
const HARNESS_NAMES = Object.keys(HARNESS_KEY_RULES) as HarnessName[];

/** The keys of a task that a harness runs. */
export const harnessKeys = {
  harness: z
    .enum(HARNESS_NAMES)
    .optional()
    .describe("In place of `run`: finds the benchmarks, and measures each as a task of its own"),
  ...locationKeys,
  bench: scalarSchema.optional().describe("Selects benchmarks, in the harness's own syntax. Default: all"),
  benchtime: durationSchema.optional().describe("How long a benchmark runs in one trial. Default: 25ms"),
};

/** Two tasks with equal results select the same benchmarks. */
export function serializeSelection(task: Pick<TaskDefinition, LocationKey | "harness" | "bench">): string {
  return JSON.stringify([task.harness, task.bench, ...LOCATION_KEYS.map((key) => task[key])]);
}

function getKeyRule(harness: HarnessName | undefined, key: LocationKey): true | string | undefined {
  const rules: KeyRules = harness ? HARNESS_KEY_RULES[harness] : {};
  return rules[key];
}

export function* findHarnessProblems(task: TaskDefinition): Iterable<Problem> {
  const { harness } = task;
  for (const key of LOCATION_KEYS) {
    const rule = getKeyRule(harness, key);
    if (task[key] && !rule) {
      const owners = HARNESS_NAMES.filter((name) => getKeyRule(name, key));
      const choices = owners.map((name) => `\`harness: ${name}\``).join(" or ");
      yield { path: [key], message: `this key needs ${choices}` };
    }
    if (!task[key] && typeof rule === "string")
      yield { path: [key], message: `this key is missing: ${rule}` };
  }
  if (harness === undefined) {
    if (task.run === "") yield { path: ["run"], message: "this key is missing: add it, or name a `harness`" };
    for (const key of (["bench", "benchtime"] as const).filter((one) => task[one] !== undefined)) {
      yield { path: [key], message: "this key needs a `harness`" };
    }
    return;
  }
  // Benchmarks are discovered by running them outside any trial, so they cannot depend on a trial's set-up.
  const { run, format, output, setup, cluster } = task;
  const [mode, services] = [task.mode === "lockstep", Object.keys(task.services).length > 0];
  for (const [key, isSet] of Object.entries({ run, format, output, setup, cluster, mode, services })) {
    if (!isSet) continue;
    const message = `a harness task cannot have this: remove it, or replace \`harness\` with \`run\` and \`format: ${harness}\``;
    yield { path: [key], message };
  }
}
