import * as z from "zod";
import { hasDocument, readDocuments } from "./documents.ts";
import type { Reader, Reading } from "./reader.ts";
import { createPrimaryReadings, createSecondaryReadings, ensurePrimary } from "./readings.ts";
import { createRecordSchema } from "./records.ts";

const reportSchema = createRecordSchema(createRecordSchema(z.object({ value: z.number() })));

const KEY = String.raw`\{\s*"(?:[^"\\\n]|\\.){1,1000}"\s*:\s*`;
/** k6 nests its gauges in the same way, under "metrics". */
const SIGNATURE = new RegExp(String.raw`^\s*(?!\{\s*"metrics")${KEY}${KEY}\{\s*"(?:lower_|upper_)?value"`);

/** The format has no units, so they are inferred from the names of Bencher's built-in measures. */
function readMeasure(benchmark: string, measure: string, value: number): Reading[] {
  const name = `${benchmark} ${measure}`;
  const slug = measure.toLowerCase().replaceAll(" ", "-");
  if (slug === "latency") return createPrimaryReadings(name, value, "ns");
  if (slug === "throughput") return createPrimaryReadings(name, value, "ops/s");
  if (slug === "build-time") return createPrimaryReadings(name, value, "s");
  if (/^(?:file-size|(?:total|final|max)-bytes)$/.test(slug))
    return createSecondaryReadings(name, value, "B", "lower");
  const counterUnit =
    /^(?:estimated-|total-|final-|max-|l[12]-|ram-)?(instructions|cycles|blocks|accesses)$/.exec(slug)?.[1];
  return counterUnit
    ? createSecondaryReadings(name, value, counterUnit, "lower")
    : createPrimaryReadings(name, value, "");
}

export const bencherReader: Reader = {
  name: "bencher",
  usage: 'Print an object such as {"insert": {"latency": {"value": 88}}}.',
  detects: (text) => text.includes('"value"') && hasDocument(text, SIGNATURE),
  read: (text) =>
    readDocuments(text, SIGNATURE, reportSchema)
      .flatMap((report) => Object.entries(report))
      .flatMap(([benchmark, measures]) =>
        ensurePrimary(
          Object.entries(measures).flatMap(([measure, { value }]) => readMeasure(benchmark, measure, value)),
        ),
      ),
};
