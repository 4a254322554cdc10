import type { Command } from "commander";
import { readSeriesRows } from "../../commands/history/series-csv.ts";
import { renderChanges } from "../../report/changes.ts";
import { findChangePoints } from "../../stats/change-points.ts";
import { formatSourceName, readTextFile } from "../../util/text-files.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";

export function registerCommand(program: Command): void {
  program
    .command("changes")
    .description("find where each series in a CSV file moves to a new level")
    .argument(
      "<file>",
      "CSV with the columns series and value, and either a date column or rows in time order (- for standard input)",
    )
    .option(...JSON_OPTION)
    .action(async (file: string, options: { json?: string }) => {
      const rowsBySeries = readSeriesRows(await readTextFile(file), formatSourceName(file));
      const series = Array.from(rowsBySeries, ([name, rows]) => ({
        name,
        unit: rows[0]?.unit,
        points: rows.length,
        changes: findChangePoints(rows.map(({ value }) => value)).map((change) => ({
          ...change,
          line: rows[change.index]?.line,
          date: rows[change.index]?.date,
        })),
      }));
      await emitHostReport({ series }, renderChanges(series), options.json);
    });
}
