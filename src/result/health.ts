import * as z from "zod";

/** A summary of the canary readings of a run. */
export const healthSchema = z.object({
  roundsSetAside: z.int().nonnegative(),
  /** Each a plain phrase that names the canary and the host. */
  disturbances: z.array(z.string()),
  canaries: z.array(
    z.object({
      host: z.string(),
      name: z.string(),
      unit: z.string(),
      median: z.number(),
      /** `(max - min) / median` over the rounds that counted; null where the median is zero. */
      range: z.number().nullable(),
    }),
  ),
});
export type Health = z.infer<typeof healthSchema>;
