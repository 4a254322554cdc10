import type { Histogram } from "../../stats/distribution.ts";
import { attachObservations, convertCumulativeCounts } from "../histograms.ts";
import { findNumber, findText, rejectFailure, requireNumber, splitRuns } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import {
  createPrimaryReadings,
  createReadings,
  createSecondaryReadings,
  createSuccessRate,
  getLatencyRole,
} from "../readings.ts";
import { getUnitFactor } from "../units.ts";

const START = /^Running \S+ test @ /m;
/** wrk2 calibrates for ten seconds, and prints no rate for its threads in a shorter run. */
const WRK2 = /Thread calibration:|HdrHistogram|^ *Req\/Sec +-?nan/m;

/** wrk chooses a unit for each value. */
function findMilliseconds(run: string, label: string): number | undefined {
  const [, value, unit = ""] =
    new RegExp(String.raw`^ *${label} +([\d.,]+)(us|ms|s|m|h)\b`, "m").exec(run) ?? [];
  const factor = getUnitFactor(unit === "m" ? "min" : unit, "ms");
  return factor === undefined ? undefined : parseNumber(value) * factor;
}

/** wrk2's first spectrum, in milliseconds. A second one, under `--u_latency`, has the uncorrected latencies. */
function parseSpectrum(run: string): Histogram {
  const rows =
    run.split("Detailed Percentile spectrum:")[1]?.matchAll(/^ *([\d.]+) +[01]\.\d+ +(\d+)\b/gm) ?? [];
  return convertCumulativeCounts(Array.from(rows, ([, value, count]) => [Number(value), Number(count)]));
}

function readRun(run: string): Reading[] {
  const throughput = requireNumber(run, /^Requests\/sec: +([\d.,]+)\s/m, "its Requests/sec line");
  const responseCount = requireNumber(run, /^ *([\d,]+) requests in /m, "a request count");
  const errorResponseCount = findNumber(run, /^ *Non-2xx or 3xx responses: ([\d,]+)/m) ?? 0;
  const socketErrors = findText(run, /^ *Socket errors: (.*)/m)?.match(/\d+/g) ?? [];
  const attempts = socketErrors.reduce((sum, count) => sum + Number(count), responseCount);
  const parameters = {
    // Without the host and port, which can differ between the sides.
    path: findText(run, /^Running \S+ test @ \w+:\/\/[^/\s]*(\S*)/) || "/",
    threads: findText(run, /^ *(\d+) threads and/m),
    connections: findText(run, / threads and (\d+) connections/),
  };
  const readings = attachParameters(parameters, [
    ...createPrimaryReadings("throughput", throughput, "req/s"),
    ...createReadings(getLatencyRole(WRK2.test(run)), "latency mean", findMilliseconds(run, "Latency"), "ms"),
    ...[50, 90, 99].flatMap((percentile) =>
      createSecondaryReadings(
        `latency p${percentile}`,
        findMilliseconds(run, `${percentile}(?:\\.000)?%`),
        "ms",
      ),
    ),
    ...createSuccessRate(responseCount - errorResponseCount, attempts, "requests"),
  ]);
  return attachObservations(responseCount, readings, parseSpectrum(run));
}

export const wrkReader: Reader = {
  name: "wrk",
  usage: "Read what wrk or wrk2 prints on standard output.",
  detects: (text) => START.test(text),
  read(text) {
    rejectFailure(text, /^unable to (?:connect to|resolve) /m);
    return splitRuns(text, START).flatMap(readRun);
  },
};
