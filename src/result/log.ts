import * as z from "zod";
import { modeSchema } from "./plan.ts";
import { DIRECTIONS, SIDES } from "./verdicts.ts";

/**
 * `primary` gates by default. `secondary` (tails, counters) is shown, and gates on request. `success` is the
 * fraction of requests that succeeded: it has a tight threshold, so that failing fast cannot pass.
 */
export const ROLES = ["primary", "secondary", "success"] as const;
export type Role = (typeof ROLES)[number];

/** One metric's value in one trial. A metric has one unit throughout a log. */
const sampleSchema = z.object({
  name: z.string(),
  value: z.number(),
  unit: z.string(),
  better: z.enum(DIRECTIONS),
  role: z.enum(ROLES),
  /** The values that one process reported under this name, where there were several. `value` is their winsorized mean. */
  repeats: z.array(z.number()).optional(),
});
export type Sample = z.infer<typeof sampleSchema>;

const canaryReadingSchema = z.object({
  host: z.string(),
  name: z.string(),
  value: z.number(),
  unit: z.string(),
  better: z.enum(DIRECTIONS),
});
export type CanaryReading = z.infer<typeof canaryReadingSchema>;

const jobsUsageSchema = z.object({
  /** Total CPU time while the load ran. */
  seconds: z.number(),
  /** Of the busiest instance, from 0 to 1: that of its busiest thread, or of its host's CPUs if higher. */
  utilization: z.number(),
});
const cpuUsageSchema = z.object({ load: jobsUsageSchema, services: jobsUsageSchema });
export type CpuUsage = z.infer<typeof cpuUsageSchema>;

const trialSchema = z.object({
  side: z.enum(SIDES),
  /** Seconds since measuring began. */
  start: z.number(),
  /** Machine time that the trial cost, with its services, set-up and canaries. */
  seconds: z.number(),
  samples: z.array(sampleSchema),
  /**
   * Read after this trial's processes exited. Canaries have a time allowance, so a short trial may have few
   * or none.
   */
  canaries: z.array(canaryReadingSchema),
  /** Commands of the processes that outlived the trial and had to be ended. */
  leftovers: z.array(z.string()).optional(),
  /** Set for a task with services, unless its load was too short to sample. */
  cpuUsage: cpuUsageSchema.optional(),
});
export type Trial = z.infer<typeof trialSchema>;

export const roundSchema = z.object({
  task: z.string(),
  /**
   * Only `measure` rounds count towards a verdict. A `crosscheck` round validates lockstep against serial
   * execution.
   */
  kind: z.enum(["warmup", "measure", "crosscheck"]),
  mode: modeSchema,
  /** In the order they ran. A `new` task has only the patch's. */
  trials: z.array(trialSchema),
  /** The cluster that ran it, if the task's rounds are spread over several. */
  cluster: z.string().optional(),
  /** Why this round was discarded and repeated. */
  setAside: z.string().optional(),
  /** The number, from 1, of the fresh code layout that both sides ran on. Absent for the initial build. */
  layout: z.int().positive().optional(),
  /** Set if the sides' native code differs, and was replaced with copies before this round. */
  programsCopied: z.boolean().optional(),
  /** Set on a task's traced first round if it shows that both sides run identical code on identical input. */
  unaffected: z.boolean().optional(),
});
export type Round = z.infer<typeof roundSchema>;
