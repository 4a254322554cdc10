import * as z from "zod";
import { UserError } from "../../util/errors.ts";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { attachParameters, formatParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "../readings.ts";
import { createRecordSchema } from "../records.ts";
import { inferDirection } from "../units.ts";

const resultSchema = z.object({
  benchmark: z.string(),
  mode: z.string(),
  threads: z.number().optional(),
  params: createRecordSchema(z.string()).default({}),
  primaryMetric: z.object({
    score: z.number(),
    scoreUnit: z.string(),
    /** Iterations, fork by fork. Sample mode has none. */
    rawData: z.array(z.array(z.number())).default([]),
  }),
  secondaryMetrics: createRecordSchema(
    z.object({ score: z.number().or(z.string()), scoreUnit: z.string() }),
  ).default({}),
});

const SIGNATURE = /"primaryMetric"\s*:/;

function readResult(result: z.infer<typeof resultSchema>): Reading[] {
  const { mode, threads, primaryMetric } = result;
  const name = result.benchmark + formatParameters(result.params);
  const iterations = primaryMetric.rawData.flat();
  const profilerReadings = Object.entries(result.secondaryMetrics).flatMap(
    ([label, { score, scoreUnit }]) => {
      const key = label.replace("·", "");
      const isGcMetric = key.startsWith("gc.");
      // The allocation rate rises when code gets faster, so it has no direction. The `.norm` metric is per operation.
      if (typeof score !== "number" || (isGcMetric && scoreUnit.endsWith("/sec"))) return [];
      return createSecondaryReadings(`${name} ${key}`, score, scoreUnit, isGcMetric ? "lower" : undefined);
    },
  );
  const better = mode === "thrpt" ? "higher" : "lower";
  if ((inferDirection(primaryMetric.scoreUnit) ?? better) !== better) {
    throw new UserError(
      `"${name}" has the mode ${mode}, where ${better} is better, but its unit ${primaryMetric.scoreUnit} implies the opposite. ` +
        "Correct `mode` or `scoreUnit` in the report.",
    );
  }
  const scores = iterations.length > 0 ? iterations : primaryMetric.score;
  return attachParameters({ mode, threads }, [
    ...createPrimaryReadings(name, scores, primaryMetric.scoreUnit, better),
    ...profilerReadings,
  ]);
}

export const jmhReader: Reader = {
  name: "jmh",
  usage: "Run it with -rf json -rff FILE, and read that file.",
  detects: (text) => SIGNATURE.test(text),
  read: (text) =>
    readDocuments(text, SIGNATURE, z.array(resultSchema)).flatMap((results) =>
      separateDuplicates(results.map(readResult)),
    ),
};
