import * as z from "zod";
import { DIRECTIONS, METRIC_VERDICTS } from "./verdicts.ts";

/** `patch / base - 1`, whichever way is better. A bound is null where the samples set none, or the base is zero. */
const changeSchema = z.object({
  estimate: z.number().nullable(),
  low: z.number().nullable(),
  high: z.number().nullable(),
  /** The nominal confidence level of `low` to `high`, as a fraction. The verdict follows from this interval. */
  level: z.number().optional(),
});
export type Change = z.infer<typeof changeSchema>;

export const metricSchema = z.object({
  task: z.string(),
  name: z.string(),
  unit: z.string(),
  better: z.enum(DIRECTIONS),
  gates: z.boolean(),
  threshold: z.number(),
  rounds: z.int().nonnegative(),
  verdict: z.enum(METRIC_VERDICTS),
  change: changeSchema,
  /**
   * Both sides were shown to run identical code on identical input, so it passes unmeasured: `rounds` is 0, `samples`
   * is empty, and `base`, `patch` and the fields of `change` are null. Results of release 0.1.0 lack it.
   */
  unaffected: z.boolean().default(false),
  /** Set where `base`, `patch` and `change` describe the mean of all trials, and not the typical trial. */
  statistic: z.literal("mean").optional(),
  /** `base` is the base's median (or mean), and `patch` is `base * (1 + change.estimate)`. Null for a side that lacks the metric. */
  base: z.number().nullable(),
  patch: z.number().nullable(),
  /** The values that the verdict is computed from, in time order. */
  samples: z.object({ base: z.array(z.number()), patch: z.array(z.number()) }),
  /** A real slowdown that is shown to be under the threshold. */
  minor: z.boolean().optional(),
  /** The load generator was saturated and the services were not, so the metric may not show a slower service. */
  loadBound: z.boolean().optional(),
  /** Why it is inconclusive, or what else a reader must know, as a plain sentence. */
  reason: z.string().optional(),
  /** On a pass: outliers in less than this fraction of trials could have been missed. */
  missedStallRate: z.number().optional(),
  /** If the rounds are spread over several clusters: the change on each, and whether they differ only by noise. */
  clusters: z
    .object({
      agree: z.boolean(),
      changes: z.array(z.object({ name: z.string(), rounds: z.int(), estimate: z.number().nullable() })),
    })
    .optional(),
  /** When inconclusive: what would decide it. `threshold` is one under which these samples pass. */
  needs: z
    .object({
      rounds: z.int().optional(),
      budgetSeconds: z.number().optional(),
      threshold: z.number().optional(),
    })
    .optional(),
});
export type Metric = z.infer<typeof metricSchema>;
