import { computeSum } from "../../stats/summary.ts";
import { attachObservations } from "../histograms.ts";
import { createTruncationError, findText, requireNumber } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import { attachParameters } from "../parameters.ts";
import type { Parameters, Reader, Reading } from "../reader.ts";
import { createPrimaryReadings, createReadings, createSuccessRate } from "../readings.ts";

const SUMMARY = /^\[OVERALL\], (?:RunTime|Throughput)\(/m;
const LATENCY = /^\[([\w-]+)\], (?:Average|([\d.]+)(?:st|nd|rd|th)?Percentile)Latency\((\w+)\), (\S+)/gm;
const RETURN = /^\[([\w-]+)\], Return=([^,\n]+), (\S+)/gm;
/** Old versions return 0. */
const SUCCEEDED = /^(?:OK|BATCHED_OK|0)$/;
/** Not the workload: closing connections, checking values, and the time that failed operations took. */
const IGNORED_OPERATIONS = /^(?:CLEANUP|VERIFY)$|-FAILED$|-CLEANUP$/;

function readLatencies(summary: string): Reading[] {
  return Array.from(summary.matchAll(LATENCY)).flatMap(([, operation = "", percentile, unit = "", value]) => {
    // An operation that never succeeded has a mean of NaN, and its return codes tell why.
    if (IGNORED_OPERATIONS.test(operation) || value === "NaN") return [];
    // The summary does not say whether -target fixed the throughput, so the mean always gates.
    const role = percentile || operation.startsWith("Intended-") ? "secondary" : "primary";
    return createReadings(
      role,
      `${operation} latency ${percentile ? `p${percentile}` : "mean"}`,
      parseNumber(value),
      unit,
    );
  });
}

function countReturns(summary: string): Map<string, { succeeded: number; attempts: number }> {
  const operations = new Map<string, { succeeded: number; attempts: number }>();
  for (const [, operation = "", code = "", text] of summary.matchAll(RETURN)) {
    const count = parseNumber(text);
    const { succeeded = 0, attempts = 0 } = operations.get(operation) ?? {};
    operations.set(operation, {
      succeeded: succeeded + (SUCCEEDED.test(code) ? count : 0),
      attempts: attempts + count,
    });
  }
  return operations;
}

function parseParameters(preamble: string): Parameters {
  const command = preamble.match(/^Command line: .*/gm)?.at(-1) ?? "";
  return {
    workload: findText(command, / -P (?:\S*\/)?(\S+)/),
    threads: findText(command, /(?: -threads | threadcount=)(\d+)/),
    target: findText(command, /(?: -target | target=)(\d+)/),
  };
}

function readSummary(summary: string, preamble: string): Reading[] {
  const throughput = requireNumber(summary, /^\[OVERALL\], Throughput\(ops\/sec\), (\S+)/m, "its throughput");
  const operations = countReturns(summary);
  if (operations.size === 0) throw createTruncationError("the return code of any operation");
  const readings = attachParameters(
    { ...parseParameters(preamble), operations: [...operations.keys()].sort().join("+") },
    [
      ...createPrimaryReadings("throughput", throughput, "ops/s"),
      ...readLatencies(summary),
      ...Array.from(operations).flatMap(([operation, { succeeded, attempts }]) =>
        createSuccessRate(succeeded, attempts, `${operation} operations`, `${operation} success rate`),
      ),
    ],
  );
  return attachObservations(computeSum(operations.values().map(({ attempts }) => attempts)), readings);
}

export const ycsbReader: Reader = {
  name: "ycsb",
  usage: "Its summary is on standard output once the run ends, with the default text exporter.",
  detects: (text) => SUMMARY.test(text),
  read(text) {
    const parts = `\n${text}`.split(/^(?=\[OVERALL\], RunTime\()/m);
    return parts.flatMap((part, index) =>
      SUMMARY.test(part) ? readSummary(part, parts[index - 1] ?? "") : [],
    );
  },
};
