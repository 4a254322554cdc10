import { attachObservations } from "../histograms.ts";
import { findNumber, findText, rejectFailure, requireNumber, splitRuns } from "../lines.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import {
  createPrimaryReadings,
  createReadings,
  createSecondaryReadings,
  createSuccessRate,
  getLatencyRole,
} from "../readings.ts";

const START = /^transaction type: /m;
const FAILURE =
  /^pgbench: (?:error|fatal): |^client \d+ (?:script \d+ )?aborted |^(?:fatal: )?Run was aborted/im;

function readScript(script: string): Reading[] {
  const name = findText(script, /^SQL script \d+: (.*)/)?.trim();
  return [
    ...createSecondaryReadings(`${name} throughput`, findNumber(script, /tps = ([\d.,]+)\)/), "tx/s"),
    ...createSecondaryReadings(
      `${name} latency mean`,
      findNumber(script, /^ - latency average = (\S+) ms/m),
      "ms",
    ),
  ];
}

function readRun(run: string): Reading[] {
  const processed = requireNumber(
    run,
    /^number of transactions actually processed: ([\d,]+)/m,
    "a transaction count",
  );
  const failed = findNumber(run, /^number of failed transactions: ([\d,]+)/m) ?? 0;
  const skipped = findNumber(run, /^number of transactions skipped: ([\d,]+)/m) ?? 0;
  const planned = findNumber(run, /^number of transactions actually processed: [\d,]+\/([\d,]+)/m);
  const success = createSuccessRate(processed, planned ?? processed + failed + skipped, "transactions");
  // Before PostgreSQL 14 there are two rates; the one that excludes connection time matches later versions.
  const throughput =
    findNumber(run, /^tps = (\S+) \(excluding/m) ?? requireNumber(run, /^tps = (\S+) \(/m, "its tps line");
  const latency = findNumber(run, /^latency average(?::| =) (\S+) ms/m);
  const parameters = {
    script: findText(run, /^transaction type: (.*)/)?.trim(),
    scale: findText(run, /^scaling factor: (\d+)/m),
    mode: findText(run, /^query mode: (\w+)/m),
    clients: findText(run, /^number of clients: (\d+)/m),
    threads: findText(run, /^number of threads: (\d+)/m),
  };
  const readings = attachParameters(parameters, [
    ...createPrimaryReadings("throughput", throughput, "tx/s"),
    ...createReadings(getLatencyRole(run.includes("rate limit schedule lag")), "latency mean", latency, "ms"),
    ...success,
    ...splitRuns(run, /^SQL script \d+: /).flatMap(readScript),
  ]);
  return attachObservations(processed, readings);
}

export const pgbenchReader: Reader = {
  name: "pgbench",
  usage: "Its summary is on standard output once the run ends. Progress lines are not results.",
  detects: (text) => START.test(text) || /^pgbench: error: |^progress: [\d.]+ s, [\d.]+ tps/m.test(text),
  read(text) {
    rejectFailure(text, FAILURE);
    return splitRuns(text, START).flatMap(readRun);
  },
};
