import * as z from "zod";
import type { Better } from "../../result/verdicts.ts";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { formatParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createReadings, createSuccessRate, ensurePrimary } from "../readings.ts";
import { createRecordSchema } from "../records.ts";

const metricSchema = z.object({
  name: z.string(),
  type: z.string().nullish(),
  value: z.number(),
  metadata: z
    .object({ improvement_direction: z.string().nullish(), measurement_unit: z.string().nullish() })
    .nullish(),
});
type Metric = z.infer<typeof metricSchema>;

const testSchema = z.object({
  info: z.object({
    test_name: z.string(),
    trial: z.number().nullish(),
    args: createRecordSchema(z.union([z.number(), z.string(), z.boolean().transform(String)])).nullish(),
  }),
  metrics: z.array(metricSchema).nullish(),
  get sub_tests() {
    return z.array(testSchema).nullish();
  },
});

/** `perf.send` takes a bare list of tests; a whole report holds it under `tests`. */
const reportSchema = z.preprocess(
  (json) => (Array.isArray(json) ? { tests: json } : json),
  z.object({ tests: z.array(testSchema) }),
);

const SIGNATURE = /"test_name"\s*:/;
const TAIL_OR_TOTAL =
  /percentile(?!_50)(?<!50thpercentile)|^(?:min|max|sum|count) |(?:min|max|total|size)$|error/i;
/** The rollups that Evergreen computes have fixed names and units. */
const ROLLUP_UNITS: readonly (readonly [RegExp, string])[] = [
  [/^(?:(?:Operation|Document)Throughput|ops_per_sec)$/, "ops/s"],
  [/^SizeThroughput$/, "B/s"],
  [/^ErrorRate$/, "errors/s"],
  [/^(?:AverageLatency|Latency(?:\d+thPercentile|Min|Max)|DurationTotal|OverheadTotal)$/, "ns"],
];

function inferDirection({ name, type, metadata }: Metric): Better | undefined {
  const declared = metadata?.improvement_direction?.toLowerCase();
  if (declared === "up" || declared === "down") return declared === "up" ? "higher" : "lower";
  // The name comes first: ErrorRate has the type THROUGHPUT.
  for (const label of [name, type ?? ""]) {
    if (/latency|error/i.test(label)) return "lower";
    if (/throughput/i.test(label)) return "higher";
  }
  return undefined;
}

function readMetric(test: string, metric: Metric): Reading[] {
  const { name, type, value, metadata } = metric;
  if (type === "STANDARD_DEVIATION") return [];
  const unit = metadata?.measurement_unit ?? ROLLUP_UNITS.find(([names]) => names.test(name))?.[1] ?? "";
  const role = TAIL_OR_TOTAL.test(`${type} ${name}`) ? "secondary" : "primary";
  return createReadings(role, `${test} ${name}`, value, unit, inferDirection(metric)).map((reading) => ({
    ...reading,
    parameters: { type: type ?? undefined },
  }));
}

/** Tests of one name and `args` are repeats only if their `trial` differs. Otherwise they are different workloads. */
function readTests(tests: readonly z.infer<typeof testSchema>[]): Reading[] {
  const trials = tests.flatMap((test) => listTrials(test));
  return [...Map.groupBy(trials, ({ trial }) => trial).values()].flatMap((group) =>
    separateDuplicates(group.flatMap(({ readings }) => readings.map((reading) => [reading]))),
  );
}

/** Flattens a test and its subtests. `trial` joins the trial numbers of a test and its ancestors. */
function listTrials(
  { info, metrics, sub_tests }: z.infer<typeof testSchema>,
  parent = "",
  parentTrial = "",
): { trial: string; readings: Reading[] }[] {
  const trial = `${parentTrial}/${info.trial ?? 0}`;
  const name = parent + info.test_name + formatParameters(info.args ?? {});
  const [operations, errors] = ["OperationsTotal", "ErrorsTotal"].map(
    (rollup) => metrics?.find((metric) => metric.name === rollup)?.value,
  );
  const readings = [
    ...ensurePrimary((metrics ?? []).flatMap((metric) => readMetric(name, metric))),
    ...(operations === undefined || errors === undefined
      ? []
      : createSuccessRate(
          operations - errors,
          operations,
          `operations in "${name}"`,
          `${name} success rate`,
        )),
  ];
  return [{ trial, readings }, ...(sub_tests ?? []).flatMap((test) => listTrials(test, `${name}/`, trial))];
}

export const evergreenReader: Reader = {
  name: "evergreen",
  usage: "Each test needs a list of `metrics`.",
  detects: (text) => SIGNATURE.test(text) && text.includes('"info"'),
  read: (text) => readDocuments(text, SIGNATURE, reportSchema).flatMap(({ tests }) => readTests(tests)),
};
