import * as z from "zod";
import { metricSchema } from "../../result/metric.ts";
import { profileSchema } from "../../result/profile.ts";

const time = z.iso.datetime();
const commit = z.string().regex(/^[0-9a-f]{7,64}$/);

/** Without call trees, since every entry is read for each analysis. */
const profile = profileSchema.omit({ targets: true }).optional();

const missingMetricSchema = metricSchema.pick({ task: true, name: true, better: true, threshold: true });
export type MissingMetric = z.infer<typeof missingMetricSchema>;

/** The part of a run's result that analysis reads. The full result is stored separately. */
const nightlyRunSchema = z.object({
  kind: z.literal("night"),
  time,
  commit,
  /** The base commit of the paired measurement. Imported runs have none. */
  reference: z.object({ label: z.string(), commit }).optional(),
  /** `base` is the reference's value. `band` is the 10th and 90th percentile of the patch samples. */
  metrics: z.array(
    metricSchema
      .pick({
        task: true,
        name: true,
        unit: true,
        better: true,
        gates: true,
        threshold: true,
        base: true,
        change: true,
      })
      .extend({ patch: z.number(), band: z.tuple([z.number(), z.number()]), profile }),
  ),
  /** Gating metrics that were expected but not reported by this commit. */
  missing: z.array(missingMetricSchema).optional(),
  canaries: z.array(
    z.object({ name: z.string(), unit: z.string(), median: z.number(), range: z.number().nullable() }),
  ),
  /** The hosts' fingerprints, flattened to one property per key. */
  platform: z.record(z.string(), z.string()),
  /** Describes the canaries that were outliers relative to recent runs. */
  disturbed: z.string().optional(),
  /** The reason that the run is stored but not analysed: it failed or was repeated. */
  excluded: z.string().optional(),
});
export type NightlyRun = z.infer<typeof nightlyRunSchema>;

/** A paired comparison of the commits of two earlier nightly runs. */
const rerunSchema = z.object({
  kind: z.literal("rerun"),
  time,
  from: z.object({ time, commit }),
  to: z.object({ time, commit }),
  /** The metrics under investigation. A metric that could not be measured is inconclusive. */
  metrics: z.array(
    metricSchema.pick({ task: true, name: true, verdict: true, change: true }).extend({ profile }),
  ),
});
export type Rerun = z.infer<typeof rerunSchema>;

/** Records that the level of `metrics` at `time` is intended. */
const acceptanceSchema = z.object({
  kind: z.literal("acceptance"),
  time,
  metrics: z.array(z.string()),
  reason: z.string(),
  issue: z.int().optional(),
});
export type Acceptance = z.infer<typeof acceptanceSchema>;

export const entrySchema = z.discriminatedUnion("kind", [nightlyRunSchema, rerunSchema, acceptanceSchema]);
export type Entry = z.infer<typeof entrySchema>;

/** A metric's id in the history: `task/name`. */
export function getMetricId({ task, name }: { readonly task: string; readonly name: string }): string {
  return `${task}/${name}`;
}
