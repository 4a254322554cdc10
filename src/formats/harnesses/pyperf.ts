import * as z from "zod";
import { UserError } from "../../util/errors.ts";
import { readDocuments } from "../documents.ts";
import type { Reader, Reading } from "../reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

/** pyperf moves the metadata that all runs share to the benchmark, and that which all benchmarks share to the suite. */
const metadataSchema = z
  .object({
    name: z.string().optional(),
    unit: z.enum(["second", "byte", "integer"]).optional(),
    mem_max_rss: z.number().optional(),
  })
  .default({});
/** A calibration run has only `warmups`. */
const runSchema = z.object({ metadata: metadataSchema, values: z.array(z.number()).default([]) });
const suiteSchema = z.object({
  metadata: metadataSchema,
  benchmarks: z.array(z.object({ metadata: metadataSchema, runs: z.array(runSchema) })),
});

const SIGNATURE = /"runs"\s*:\s*\[\s*\{\s*"(?:metadata|values|warmups)"/;
const UNITS = { second: "s", byte: "B", integer: "" };

/** A run is one worker process, so its values are averaged into one repeat. */
function readSuite(suite: z.infer<typeof suiteSchema>): Reading[] {
  return suite.benchmarks.flatMap((benchmark) => {
    const metadata = { ...suite.metadata, ...benchmark.metadata };
    const { name, unit = "second" } = metadata;
    if (name === undefined) throw new UserError("a benchmark has no `name` in its metadata.");
    const runs = benchmark.runs.filter(({ values }) => values.length > 0);
    if (runs.length === 0) throw new UserError(`the benchmark "${name}" has only warm-up values.`);
    const means = runs.map(({ values }) => values.reduce((sum, value) => sum + value) / values.length);
    const peaks = runs.flatMap((run) => run.metadata.mem_max_rss ?? metadata.mem_max_rss ?? []);
    return [
      ...createPrimaryReadings(name, means, UNITS[unit], unit === "integer" ? undefined : "lower"),
      ...createSecondaryReadings(`${name} memory`, peaks, "B", "lower"),
    ];
  });
}

export const pyperfReader: Reader = {
  name: "pyperf",
  usage: "Run it with --output FILE.json, and read that file.",
  detects: (text) => SIGNATURE.test(text) && text.includes('"benchmarks"'),
  read: (text) => readDocuments(text, SIGNATURE, suiteSchema).flatMap(readSuite),
};
