import * as z from "zod";
import { DIRECTIONS } from "./verdicts.ts";

/** How a round ran. */
export const modeSchema = z.enum(["serial", "lockstep", "concurrent", "bursts"]);
export type Mode = z.infer<typeof modeSchema>;

/** The values of a task's `mode`. Bursts have a key of their own. */
export const requestedModeSchema = z.enum(["auto", ...modeSchema.exclude(["bursts"]).options]);

const quantitySchema = z.object({ value: z.number(), unit: z.string() });
export type Quantity = z.infer<typeof quantitySchema>;

/** Settings for the metrics whose names match a glob. Later rules win. */
const metricRuleSchema = z.object({
  match: z.string(),
  threshold: z.number().positive().optional(),
  /** In place of `threshold`: a difference between the sides. */
  absoluteThreshold: quantitySchema.optional(),
  /** The worst value that the patch may have. An empty unit is the metric's own. */
  limit: quantitySchema.optional(),
  gates: z.boolean().optional(),
  better: z.enum(DIRECTIONS).optional(),
});
export type MetricRule = z.infer<typeof metricRuleSchema>;

const plannedTaskSchema = z.object({
  /** Unique in the plan, with its matrix values: `load[THREADS=4]`. */
  name: z.string(),
  /** Its key under `tasks` in the config. */
  definition: z.string(),
  /** For one benchmark of a harness, the name of the task that it was expanded from. */
  parentTask: z.string().optional(),
  /** `new`: only the patch has it. `removed`: the base's policy gates on it and the patch dropped it. */
  presence: z.enum(["both", "new", "removed"]),
  /** A fraction: 0.05 is 5%. */
  threshold: z.number().positive(),
  rules: z.array(metricRuleSchema),
  mode: requestedModeSchema,
  /** Whether Noisegate times the command, which is what lockstep needs. */
  timed: z.boolean(),
  warmupRounds: z.int().nonnegative(),
  minRounds: z.int().positive(),
  /** Set if both sides can be relinked. A slowdown is then confirmed on fresh code layouts, with this many rounds each. */
  roundsPerLayout: z.int().positive().optional(),
  /** Set if its rounds are spread over this many identical clusters. */
  clusterCount: z.int().min(2).optional(),
  /** Set in the plan of a shard that measures it on only one of `clusterCount` clusters. */
  partial: z.boolean().optional(),
  /** In a merged plan, the shard or the group of identical clusters whose budget it spends. */
  shard: z.string().optional(),
  /** Its fraction of the whole run's alpha. The fractions of all shards sum to at most 1. */
  errorShare: z.number().positive().max(1),
});
export type PlannedTask = z.infer<typeof plannedTaskSchema>;

export const planSchema = z.object({
  seed: z.int(),
  budgetSeconds: z.number().positive(),
  /** Whether an inconclusive run exits successfully. Its verdict stays `inconclusive` either way. */
  inconclusive: z.enum(["fail", "pass"]),
  tasks: z.array(plannedTaskSchema),
  /** Set for one part of a run that `shards` or a cluster's `count` splits. `benchmarks` names those of all parts, as this part listed them. */
  shard: z.object({ name: z.string(), benchmarks: z.array(z.string()) }).optional(),
});
export type Plan = z.infer<typeof planSchema>;
