import * as z from "zod";
import { scalarSchema } from "./values.ts";

export const historySchema = z
  .strictObject({
    store: z
      .string()
      .min(1)
      .optional()
      .describe(
        "branch:NAME, s3://BUCKET or a directory. Default in GitHub Actions: branch:noisegate-history",
      ),
    reference: scalarSchema
      .optional()
      .describe(
        "The commit or tag that each nightly run is measured against. Default: the latest version tag",
      ),
    reruns: z
      .int()
      .positive()
      .default(3)
      .describe(
        "The maximum number of old commits that a nightly run remeasures to tell a code change from a platform change",
      ),
    renames: z
      .record(z.string(), z.string())
      .refine(
        (renames) => Object.entries(renames).every(([from, to]) => from.endsWith("*") === to.endsWith("*")),
        "end both the old and the new name in *, or neither",
      )
      .default({})
      .describe("From a metric's old name to its new one, each as task/metric"),
  })
  .describe("For nightly runs");
export type HistorySettings = z.output<typeof historySchema>;
