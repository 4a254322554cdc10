import Papa from "papaparse";
import { sortByDate } from "../../formats/dates.ts";
import { type Measurement, readMeasurements } from "../../formats/measurements.ts";
import { withSourceName } from "../../formats/source.ts";
import { getNightlyRun, type History } from "./series.ts";

/** Returns the rows of each series: oldest first if the file has a date column, and otherwise in file order. */
export function readSeriesRows(text: string, source: string): Map<string, Measurement[]> {
  return withSourceName(source, () => {
    const rows = readMeasurements(text, { readsDates: true });
    const groups = [...Map.groupBy(rows, ({ series }) => series).values()];
    const sorted = rows[0]?.date === undefined ? groups : sortByDate(groups);
    return new Map(sorted.map((group) => [(group[0] as Measurement).series, group]));
  });
}

/** As `readSeriesRows`, with only the values. */
export function readSeries(text: string, source: string): Map<string, number[]> {
  return new Map(
    Array.from(readSeriesRows(text, source), ([name, rows]) => [name, rows.map(({ value }) => value)]),
  );
}

const COLUMNS = [
  "series",
  "time",
  "commit",
  "value",
  "unit",
  "better",
  "low",
  "high",
  "reference_commit",
  "reference_value",
];

/** A row for each point, which `noisegate changes` can read. A name that a spreadsheet would run as a formula gets a quote first. */
export function exportCsv(history: History): string {
  const options = { escapeFormulae: true, newline: "\n" };
  const parts = history.series.map((series) => {
    const rows = series.values.map((value, point) => {
      const { time, commit, reference } = getNightlyRun(history, series, point);
      const { id, unit, better, bandLow, bandHigh, references } = series;
      const beside = Number.isNaN(references[point]) ? "" : references[point];
      return [
        id,
        time,
        commit,
        value,
        unit,
        better,
        bandLow[point],
        bandHigh[point],
        reference?.commit,
        beside,
      ];
    });
    return Papa.unparse(rows, options);
  });
  return `${[COLUMNS.join(","), ...parts].join("\n")}\n`;
}
