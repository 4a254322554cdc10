import * as z from "zod";

/** An estimate of what a run's EC2 nodes cost. */
export const costSchema = z.object({
  nodes: z.int().nonnegative(),
  instanceMinutes: z.number().nonnegative(),
  /** Absent if no price was available. */
  usd: z.number().nonnegative().optional(),
  /** The part of `usd` that is the region's dedicated-tenancy fee, which concurrent runs share. */
  dedicatedFee: z.number().nonnegative().optional(),
  /** Where the prices come from, or why there are none. */
  source: z.string(),
});
export type Cost = z.infer<typeof costSchema>;

/** Parses a cost from the JSON text that one job passes to another. */
export const costTextSchema = z
  .string()
  .transform((text, context): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      context.addIssue('give the "cost" output of the stop step');
      return z.NEVER;
    }
  })
  .pipe(costSchema);
