import type { Histogram } from "../../stats/distribution.ts";
import { separateDuplicatesAcrossRuns } from "../duplicates.ts";
import { attachObservations, convertCumulativeCounts } from "../histograms.ts";
import { findNumber, findText, rejectFailure, requireNumber, splitRuns } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

const FAILURE =
  /Error from server|^Error: (?:Connection|Server closed)|^Could not connect to (?:Redis|Valkey|server)/m;
const CSV_HEADER = /^"test","rps"/m;
/** A CSV parser cannot read these rows: the quotes inside a custom command are not escaped. */
const CSV_ROW = /^"(.*?)"((?:,"(?:[\d.]+|-?inf|-?nan)"){1,7}) *$/gm;
const QUIET_ROW = /^(.+): (\S+) requests per second(?:, p50=(\S+) msec)?/gm;
const REPORT = /^====== (.*) ======/m;
const CUMULATIVE_ROW = /^[\d.]+% <= ([\d.]+) milliseconds \(cumulative count (\d+)\)/gm;
const LATENCIES = ["mean", undefined, "p50", "p95", "p99"];

/**
 * `latencies` are in the tool's order: mean, minimum, p50, p95, p99, maximum. `-q` and `--csv` omit `requestCount`,
 * but `-n` makes it equal in every load.
 */
function readTest(
  name: string,
  rate: number,
  latencies: readonly (string | undefined)[],
  requestCount = 1,
  histogram?: Histogram,
): Reading[] {
  if (rate === 0) throw createBenchmarkError(name, "it completed no requests.");
  const readings = [
    ...createPrimaryReadings(name, rate, "req/s"),
    ...LATENCIES.flatMap((label, index) =>
      label && latencies[index]
        ? createSecondaryReadings(`${name} latency ${label}`, parseNumber(latencies[index]), "ms")
        : [],
    ),
  ];
  return attachObservations(requestCount, readings, histogram);
}

/** Merges the report's two cumulative tables, and its summary's percentiles, which lie between their rows. */
function parseHistogram(report: string, requestCount: number, latencies: readonly string[]): Histogram {
  const rows = Array.from(
    report.matchAll(CUMULATIVE_ROW),
    ([, value, count]) => [Number(value), Number(count)] as const,
  );
  const percentiles = LATENCIES.flatMap((label, index) =>
    label?.startsWith("p") && latencies[index]
      ? [[parseNumber(latencies[index]), Math.ceil((requestCount * Number(label.slice(1))) / 100)] as const]
      : [],
  );
  return rows.length > 0 ? convertCumulativeCounts([...rows, ...percentiles]) : [];
}

function readReport(report: string): Reading[] {
  const name = findText(report, REPORT) ?? "";
  const rate = requireNumber(
    report,
    /^(?: *throughput summary: )?(\S+) requests per second/m,
    `a rate for "${name}"`,
  );
  const latencies = findText(report, /^ *avg +min +p50 +p95 +p99 +max *\n(.*)\n/m)
    ?.trim()
    .split(/ +/);
  const parameters = {
    clients: findText(report, /^ *(\d+) parallel clients/m),
    bytes: findText(report, /^ *(\d+) bytes payload/m),
  };
  const requestCount = findNumber(report, /^ *(\d+) requests completed/m) ?? 1;
  const histogram = parseHistogram(report, requestCount, latencies ?? []);
  return attachParameters(parameters, readTest(name, rate, latencies ?? [], requestCount, histogram));
}

export const redisBenchmarkReader: Reader = {
  name: "redis-benchmark",
  usage: "Check that the server is up, and that -t names a test.",
  detects: (text) =>
    CSV_HEADER.test(text) ||
    /[\d.] requests per second(?:, p50=|$)|^ +\d+ parallel clients$/m.test(text) ||
    /^"[A-Z][^"\n]*","\d+\.\d\d"$/m.test(text),
  read(text) {
    rejectFailure(text, FAILURE);
    if (REPORT.test(text) && text.includes(" parallel clients"))
      return splitRuns(text, REPORT).flatMap(readReport);
    return separateDuplicatesAcrossRuns([
      ...Array.from(text.matchAll(CSV_ROW), ([, name = "", cells = ""]) => {
        const [rate, ...latencies] = cells.slice(2, -1).split('","');
        return readTest(name, parseNumber(rate), latencies);
      }),
      ...Array.from(text.matchAll(QUIET_ROW), ([, name = "", rate, p50]) =>
        readTest(name.trim(), parseNumber(rate), [undefined, undefined, p50]),
      ),
    ]);
  },
};
