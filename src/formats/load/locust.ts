import { attachObservations } from "../histograms.ts";
import { createTruncationError, splitRuns } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reader, Reading } from "../reader.ts";
import { createPrimaryReadings } from "../readings.ts";
import { createLoadReadings } from "./load-report.ts";

const HEADER = /^Type,Name,Request Count,Failure Count,/m;
const TOTAL_ROW_NAME = "Aggregated";

interface StatisticsRow {
  /** The request's type and name, such as `GET /items`. */
  readonly name: string;
  /** Returns undefined for a column that is absent or `N/A`. */
  getValue(column: string): number | undefined;
}

/** Only the name may contain a comma, so the numeric cells are counted from the end of the line. */
function parseRows(table: string): StatisticsRow[] {
  const [header = "", ...lines] = table.split("\n");
  const numericColumns = header.split(",").slice(2);
  return lines.flatMap((line) => {
    const cells = line.split(",");
    const values = cells.splice(-numericColumns.length);
    const [type, ...nameParts] = cells;
    if (nameParts.length === 0) return [];
    const name = nameParts.join().replace(/^"(.*)"$/, (_, quoted: string) => quoted.replaceAll('""', '"'));
    const getValue = (column: string): number | undefined => {
      const cell = values[numericColumns.indexOf(column)];
      return cell === undefined || cell === "N/A" ? undefined : parseNumber(cell);
    };
    return [{ name: `${type} ${name}`.trim(), getValue }];
  });
}

function readTable(table: string): Reading[] {
  const rows = parseRows(table);
  const total = rows.find(({ name }) => name === TOTAL_ROW_NAME);
  if (!total) throw createTruncationError(`its ${TOTAL_ROW_NAME} row`);
  const { getValue } = total;
  const attemptCount = getValue("Request Count") ?? 0;
  const endpoints = rows.slice(0, rows.indexOf(total));
  return [
    ...createLoadReadings({
      requestsPerSecond: getValue("Requests/s") ?? 0,
      meanLatency: getValue("Average Response Time"),
      latencyPercentiles: { 50: getValue("50%"), 90: getValue("90%"), 99: getValue("99%") },
      successCount: attemptCount - (getValue("Failure Count") ?? 0),
      attemptCount,
      // A user's `wait_time` limits the rate.
      mayBeRateLimited: true,
    }),
    ...endpoints.flatMap((row) =>
      attachObservations(
        row.getValue("Request Count"),
        createPrimaryReadings(`${row.name} latency mean`, row.getValue("Average Response Time"), "ms"),
      ),
    ),
  ];
}

export const locustReader: Reader = {
  name: "locust",
  usage: "Run it with --headless --csv PREFIX, and read PREFIX_stats.csv.",
  detects: (text) => HEADER.test(text),
  read: (text) => splitRuns(text, HEADER).flatMap(readTable),
};
