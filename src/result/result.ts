import * as z from "zod";
import { costSchema } from "./cost.ts";
import { fingerprintSchema } from "./fingerprint.ts";
import { healthSchema } from "./health.ts";
import { roundSchema } from "./log.ts";
import { metricSchema } from "./metric.ts";
import { noteSchema } from "./note.ts";
import { planSchema } from "./plan.ts";
import { PROFILE_LIMITS, profileSchema } from "./profile.ts";
import { RUN_VERDICTS, SIDES } from "./verdicts.ts";

export const RESULT_FORMAT = 1;

const sideSchema = z.object({
  /** A display name: a ref, "work tree" or a file name. */
  label: z.string(),
  commit: z.string().optional(),
  /** Whether uncommitted changes were measured on top of the commit. */
  dirty: z.boolean().optional(),
});
export type SideInfo = z.infer<typeof sideSchema>;

const failureSchema = z.object({
  /** Identifies the cause for programs, where Noisegate can tell it: `interrupted`, `disk-full` or `incomplete-shards`. */
  code: z.string().optional(),
  message: z.string(),
  task: z.string().optional(),
  side: z.enum(SIDES).optional(),
  round: z.int().optional(),
  host: z.string().optional(),
  /** The tail of the failed command's or service's output. */
  output: z.string().optional(),
});
export type Failure = z.infer<typeof failureSchema>;

/** The only data that passes from measuring to publishing. */
export const resultSchema = z.object({
  format: z.literal(RESULT_FORMAT),
  noisegate: z.string(),
  kind: z.enum(["run", "compare"]),
  startedAt: z.iso.datetime(),
  seconds: z.number(),
  verdict: z.enum(RUN_VERDICTS),
  /** Absent when an error came before the sides were known. */
  sides: z.object({ base: sideSchema, patch: sideSchema }).optional(),
  /** Absent for `compare`, and when an error came before measuring. */
  plan: planSchema.optional(),
  /** For `compare`, which has no plan: what the config does with an inconclusive result. */
  inconclusive: planSchema.shape.inconclusive.optional(),
  rounds: z.array(roundSchema),
  metrics: z.array(metricSchema),
  /** One for each profiled metric. The verdict does not depend on them. */
  profiles: z.array(profileSchema).max(PROFILE_LIMITS.profiles).optional(),
  /** Plain sentences for the reader: a changed config, a fall-back to serial, what `compare` cannot rule out. */
  notes: z.array(z.string()),
  /** The same notes with their codes, for programs. Absent in results of release 0.1.0. */
  noteDetails: z.array(noteSchema).optional(),
  health: healthSchema.optional(),
  hosts: z.array(z.object({ name: z.string(), fingerprint: fingerprintSchema })),
  /** The arguments of a command that reproduces it, starting with `noisegate`. */
  command: z.array(z.string()),
  /** Present when it was measured on EC2 clusters started for it. */
  cost: costSchema.optional(),
  error: failureSchema.optional(),
});
export type Result = z.infer<typeof resultSchema>;
