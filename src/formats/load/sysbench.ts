import type { Histogram } from "../../stats/distribution.ts";
import { UserError } from "../../util/errors.ts";
import { attachObservations } from "../histograms.ts";
import { findNumber, findText, rejectFailure, requireNumber, splitRuns } from "../lines.ts";
import { attachParameters } from "../parameters.ts";
import type { Parameters, Reader, Reading } from "../reader.ts";
import {
  createPrimaryReadings,
  createReadings,
  createSecondaryReadings,
  createSuccessRate,
  getLatencyRole,
} from "../readings.ts";

const START = /^Running the test with following options:/m;

/** sysbench does not print which test it ran, but each has settings of its own. */
function parseParameters(run: string): Parameters {
  return {
    threads: findText(run, /^Number of threads: (\d+)/m),
    rate: findText(run, /^Target transaction rate: (\d+)/m),
    primes: findText(run, /^Prime numbers limit: (\d+)/m),
    block: findText(run, /^ *block size:? (\S+)/im),
    operation: findText(run, /^ *operation: (\w+)/m) ?? findText(run, /^Doing (.*) test$/m),
  };
}

function readDatabaseTest(run: string, transactions: number): Reading[] {
  const ignored = findNumber(run, /^ *ignored errors: +([\d,]+)/m) ?? 0;
  return [
    ...createPrimaryReadings(
      "throughput",
      requireNumber(run, /^ *transactions: +\S+ +\((\S+) per sec/m, "a rate"),
      "tx/s",
    ),
    ...createSecondaryReadings(
      "queries",
      findNumber(run, /^ *(?:queries|read\/write requests): +\S+ +\((\S+) per/m),
      "queries/s",
    ),
    ...createSuccessRate(transactions, transactions + ignored, "transactions"),
  ];
}

function readSystemTest(run: string, events: number): Reading[] {
  const seconds = requireNumber(run, /^ *(?:total time|time elapsed): +([\d.,]+)s/m, "its total time");
  const rate =
    findNumber(run, /^ *events(?: per second|\/s \(eps\)): +(\S+)/m) ??
    findNumber(run, /^Total operations: \S+ \( *(\S+) per second/m);
  return [
    ...createPrimaryReadings("throughput", rate ?? events / seconds, "events/s"),
    ...createSecondaryReadings("transferred", findNumber(run, / transferred \((\S+) MiB\/sec/), "MiB/s"),
    ...createSecondaryReadings("read", findNumber(run, /^ *read, MiB\/s: +(\S+)/m), "MiB/s"),
    ...createSecondaryReadings("written", findNumber(run, /^ *written, MiB\/s: +(\S+)/m), "MiB/s"),
  ];
}

/** The rows that `--histogram` prints, in milliseconds. */
function parseHistogram(run: string): Histogram {
  return Array.from(run.matchAll(/^ *(\d+\.\d+) \|\** +(\d+)$/gm), ([, value, count]) => [
    Number(value),
    Number(count),
  ]);
}

function readRun(run: string): Reading[] {
  const events = requireNumber(run, /^ *total number of events: +([\d,]+)\s/m, "its statistics");
  if (events === 0) throw new UserError("the run completed no events, so it measured nothing.");
  const transactions = findNumber(run, /^ *transactions: +([\d,]+)/m);
  const countQueriesPerEvent = (kind: string): number | undefined => {
    const queries = findNumber(run, new RegExp(String.raw`^ *${kind}: +(\d+)$`, "m"));
    return queries === undefined ? undefined : Math.round(queries / events);
  };
  const parameters: Parameters = {
    ...parseParameters(run),
    reads: countQueriesPerEvent("read"),
    writes: countQueriesPerEvent("write"),
  };
  const percentile = findText(run, /^ *(?:approx\. +)?(\d+)(?:th)? percentile:/m);
  const mean = findNumber(run, /^ *avg: +([\d.,]+)/m);
  const readings = attachParameters(parameters, [
    ...(transactions === undefined ? readSystemTest(run, events) : readDatabaseTest(run, transactions)),
    ...createReadings(getLatencyRole(parameters.rate !== undefined), "latency mean", mean, "ms"),
    ...createSecondaryReadings(`latency p${percentile}`, findNumber(run, / percentile: +([\d.,]+)/), "ms"),
  ]);
  return attachObservations(events, readings, parseHistogram(run));
}

export const sysbenchReader: Reader = {
  name: "sysbench",
  usage: "Read what its `run` command prints, at the default verbosity.",
  detects: (text) => START.test(text),
  read(text) {
    rejectFailure(text, /^FATAL: /m);
    return splitRuns(text, START).flatMap(readRun);
  },
};
