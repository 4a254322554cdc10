import * as z from "zod";
import { requestedModeSchema } from "../result/plan.ts";
import { DIRECTIONS } from "../result/verdicts.ts";
import { burstKeys } from "./bursts-schema.ts";
import { ec2Schema } from "./ec2-schema.ts";
import { FORMAT_NAMES } from "./format-names.ts";
import { harnessKeys } from "./harness-schema.ts";
import { historySchema } from "./history-schema.ts";
import { serviceSchema } from "./service-schema.ts";
import { sizeAndBuildKeys } from "./size-and-build-tasks.ts";
import { studySchema } from "./study-schema.ts";
import { tuningProfileSchema } from "./tuning-schema.ts";
import {
  commandSchema,
  createListSchema,
  durationSchema,
  environmentSchema,
  limitSchema,
  metricThresholdSchema,
  nameSchema,
  percentSchema,
  regexSchema,
  scalarSchema,
  variableSchema,
} from "./values.ts";

/** A GitHub matrix has at most 256 jobs, and each cluster takes one more. */
const MAX_SHARDS = 128;
const MAX_CLUSTER_COUNT = 16;

const metricSettingsSchema = z.strictObject({
  threshold: metricThresholdSchema.optional().describe("A percentage, or a difference such as 10kB"),
  limit: limitSchema.optional().describe("The worst value that the patch may have, such as 250kB"),
  gates: z.boolean().optional().describe("Whether it can fail the run. Default: only primary metrics do"),
  better: z.enum(DIRECTIONS).optional(),
});

const pathsSchema = createListSchema(z.string().regex(/^!?[^!]/, "write a file, directory or glob")).default(
  [],
);

const taskSchema = z.strictObject({
  run: commandSchema.default("").describe("The command to measure"),
  ...harnessKeys,
  ...sizeAndBuildKeys,
  format: z
    .enum(FORMAT_NAMES)
    .optional()
    .describe("How the command reports its own metrics. Without it, Noisegate times the command"),
  pattern: createListSchema(regexSchema)
    .optional()
    .describe("For `format: pattern`: groups named value, name and unit"),
  output: createListSchema(z.string())
    .optional()
    .describe("Files or globs that hold the report. Default: standard output"),
  mode: requestedModeSchema
    .default("auto")
    .describe("How the two trials of a round run. `auto` picks the most precise mode that is valid"),
  ...burstKeys,
  timeout: durationSchema.prefault("10m").describe("For each command of one trial"),
  setup: commandSchema.optional().describe("Runs before each trial, outside the timing"),
  check: commandSchema
    .optional()
    .describe("Runs after the load, while the services are up, and must succeed"),
  cleanup: commandSchema.optional().describe("Runs after each trial, even a failed one"),
  services: z.record(nameSchema, serviceSchema).default({}),
  cluster: nameSchema.optional().describe("The cluster that its services and load run on"),
  on: nameSchema.optional().describe("The role whose nodes each run the load. Default: the driver"),
  matrix: z
    .record(variableSchema, z.array(scalarSchema).min(1))
    .default({})
    .describe("Environment variables and their values. Each combination is a task"),
  env: environmentSchema.default({}),
  tags: createListSchema(scalarSchema).default([]),
  paths: pathsSchema.describe("Changes that select this task in CI, beside those at the top"),
  threshold: percentSchema.optional(),
  metrics: z
    .record(z.string(), metricSettingsSchema)
    .default({})
    .describe("Settings by metric name or glob. Later ones win"),
  warmup: z.int().nonnegative().default(1).describe("Rounds that do not count"),
  minRounds: z.int().positive().optional(),
  cost: durationSchema
    .optional()
    .describe("The approximate duration of one trial, by which `shards` balances the tasks"),
});
export type TaskDefinition = z.output<typeof taskSchema>;

const buildSchema = z.strictObject({
  run: commandSchema,
  timeout: durationSchema.prefault("2h"),
  cacheKey: commandSchema
    .optional()
    .describe("A command whose output names anything else that the build depends on"),
  cache: z.boolean().default(true).describe("Whether a base build may be reused"),
  outputs: createListSchema(z.string())
    .default(["."])
    .describe("The files and directories that `noisegate build` packs. Default: the whole checkout"),
});
export type Build = z.output<typeof buildSchema>;

const canarySchema = z.strictObject({
  run: commandSchema.describe("A short benchmark of the machine, not of your code. Noisegate times it"),
  timeout: durationSchema.prefault("1m"),
});
export type CustomCanary = z.output<typeof canarySchema>;

const clusterSchema = z.strictObject({
  roles: z
    .record(nameSchema, z.int().positive().max(100))
    .describe("Node counts by role, beside the one driver"),
  count: z
    .int()
    .positive()
    .max(MAX_CLUSTER_COUNT)
    .default(1)
    .describe("The number of identical clusters that share each task's rounds"),
});
export type ClusterDefinition = Pick<z.output<typeof clusterSchema>, "roles">;

export const configSchema = z.strictObject({
  threshold: percentSchema.prefault("5%").describe("A slowdown this large must not get through"),
  budget: durationSchema.prefault("10m").describe("The maximum measurement time, excluding builds"),
  minRounds: z
    .int()
    .positive()
    .default(1)
    .describe("No verdict before this many rounds, to see rarer outliers"),
  shards: z
    .int()
    .positive()
    .max(MAX_SHARDS)
    .default(1)
    .describe("The number of CI jobs that share the tasks and benchmarks with no `cluster`"),
  inconclusive: z
    .enum(["fail", "pass"])
    .default("fail")
    .describe("Whether an inconclusive run is let through"),
  build: z
    .union([buildSchema, commandSchema.transform((run) => buildSchema.parse({ run }))])
    .optional()
    .describe("Runs once a side"),
  env: environmentSchema.default({}).describe("For the build and every task"),
  workloads: createListSchema(z.string())
    .default([])
    .describe("Files, directories or globs that both sides take from the patch"),
  paths: pathsSchema.describe(
    "Changes that select every task in CI. With no `paths` at all, any change does",
  ),
  measureAll: z
    .boolean()
    .default(false)
    .describe("Also measure the tasks that run identical code on identical input on both sides"),
  profile: z
    .union([z.boolean(), durationSchema], "write true, false or a duration such as 30s")
    .default(true)
    .describe("Whether to profile a task after a regression, or the most time to spend on each"),
  canaries: z.record(nameSchema, canarySchema).default({}),
  clusters: z.record(nameSchema, clusterSchema).default({}),
  ec2: ec2Schema.prefault({}).describe("How clusters are started on EC2"),
  tuning: tuningProfileSchema
    .optional()
    .describe("What `noisegate tune` applies, and which settings a run requires"),
  history: historySchema.prefault({}),
  study: studySchema.prefault({}),
  tasks: z
    .record(z.string().min(1), taskSchema)
    .refine((tasks) => Object.keys(tasks).length > 0, "add a task, with a `run` command"),
});
export type Config = z.output<typeof configSchema>;
