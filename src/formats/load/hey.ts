import { computeSum } from "../../stats/summary.ts";
import { createTruncationError, findNumber, requireNumber, splitRuns } from "../lines.ts";
import type { Reader, Reading } from "../reader.ts";
import { countResponses, createLoadReadings, toMilliseconds } from "./load-report.ts";

/** oha's text report has the same labels, but no tab before the value. */
const START = /^ {2}Total:\t[\d.]+ secs$/m;
/** hey keeps the status of only this many responses. */
const MAX_RECORDED_RESPONSES = 1_000_000;

function readRun(run: string): Reading[] {
  const requestsPerSecond = requireNumber(run, /^ {2}Requests\/sec:\t([\d.]+)$/m, "its Requests/sec line");
  if (!run.includes("Status code distribution:")) throw createTruncationError("its status codes");
  const { successCount, responseCount } = countResponses(
    Array.from(run.matchAll(/^ {2}\[(\d+)\]\t(\d+) responses$/gm), ([, status = "", count]) => [
      status,
      Number(count),
    ]),
  );
  const errorLines = run.split("Error distribution:")[1]?.matchAll(/^ {2}\[(\d+)\]\t/gm) ?? [];
  const errorCount = computeSum(Array.from(errorLines, ([, count]) => Number(count)));
  const actualResponseCount =
    responseCount < MAX_RECORDED_RESPONSES
      ? responseCount
      : requestsPerSecond * requireNumber(run, /Total:\t([\d.]+)/, "its duration") - errorCount;
  const findLatency = (label: string): number | undefined =>
    toMilliseconds(findNumber(run, new RegExp(String.raw`^ {2}${label}([\d.]+) secs$`, "m")));
  return createLoadReadings({
    requestsPerSecond,
    meanLatency: findLatency("Average:\t"),
    latencyPercentiles: Object.fromEntries([50, 90, 99].map((rank) => [rank, findLatency(`${rank}%+ in `)])),
    successCount: responseCount === 0 ? 0 : successCount * (actualResponseCount / responseCount),
    attemptCount: actualResponseCount + errorCount,
    mayBeRateLimited: true,
  });
}

export const heyReader: Reader = {
  name: "hey",
  usage: "Read the summary that hey prints on standard output, without -o csv.",
  detects: (text) => START.test(text),
  read: (text) => splitRuns(text, START).flatMap(readRun),
};
