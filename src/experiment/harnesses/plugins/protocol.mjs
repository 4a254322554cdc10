// The JavaScript plugins' side of the protocol that plugin-harness.ts defines.
import { appendFileSync, openSync, readlinkSync, readSync, writeFileSync, writeSync } from "node:fs";
import { basename } from "node:path";
import { performance } from "node:perf_hooks";

const { NOISEGATE_REQUEST, NOISEGATE_RESULTS, NOISEGATE_TURNS, NOISEGATE_REGION } = process.env;

export const request = JSON.parse(NOISEGATE_REQUEST);
export const takesTurns = Boolean(NOISEGATE_TURNS);

const threadId = takesTurns && basename(readlinkSync("/proc/thread-self"));
const requestPipe = takesTurns && openSync(`${NOISEGATE_TURNS}/request`, "w");
const replyPipe = takesTurns && openSync(`${NOISEGATE_TURNS}/reply`, "r");
const reply = Buffer.alloc(64);

export function writeRecord(record) {
  appendFileSync(NOISEGATE_RESULTS, `${JSON.stringify(record)}\n`);
}

/** In a profiled trial, records that the timed region ran from `startedAt`, a `performance.now()`, until this call. */
export function writeTimedRegion(startedAt, iterationCount) {
  if (!NOISEGATE_REGION) return;
  const [start, end] = [startedAt, performance.now()].map((time) => performance.timeOrigin + time);
  writeFileSync(NOISEGATE_REGION, JSON.stringify({ start, end, iterationCount }));
  process.emit("noisegate:source-maps", []);
}

/** Sends a request of agent/platform/linux/turns.ts, and returns its reply. Profiles omit this function by name. */
export function noisegateWaitForTurn(kind, timedMs) {
  if (!takesTurns) return 1;
  writeSync(requestPipe, `${kind} ${threadId} ${timedMs}\n`);
  return Number(reply.toString("latin1", 0, readSync(replyPipe, reply)));
}
