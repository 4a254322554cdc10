import { type Better, DIRECTIONS } from "../result/verdicts.ts";
import { isCalendarDate } from "./dates.ts";
import { quoteExcerpt } from "./numbers.ts";
import { DEFAULT_SETTINGS, nameByParameters } from "./parameters.ts";
import type { Reading } from "./reader.ts";
import { LineError } from "./source.ts";
import { type Columns, type CsvRow, findHeader, readColumns } from "./table.ts";
import { getUnitFactor, inferDirection } from "./units.ts";

// Every command that reads measurements from CSV does so here, so that they agree on names, units and dates.

const NAME_COLUMNS = ["name", "metric", "benchmark", "series"];
const DATE_COLUMNS = ["timestamp", "datetime", "date", "time"];
const OPTIONAL_COLUMNS: Columns = Object.fromEntries(
  ["unit", "units", "better", "direction", "variant", ...DEFAULT_SETTINGS].map((name) => [name, "text"]),
);
/** A smaller number in a column `time` is a duration, not a Unix time. */
const MIN_UNIX_TIME = 1e9;

type Cells = CsvRow<{ value: "number" }, Columns> & Readonly<Record<string, string | number | undefined>>;

/** One CSV row. All rows of a series have the same `unit` and `better`. */
export interface Measurement extends Reading {
  /** `name`, followed by the parameters that distinguish this series from others in the file. */
  readonly series: string;
  readonly line: number;
  /** The row's date as written, if `readsDates` is set and the file has a date column. */
  readonly date?: string | undefined;
  /** The row's cells by column name, for the caller's own columns. */
  readonly cells: Cells;
}

export interface MeasurementOptions {
  readonly required?: Columns;
  readonly optional?: Columns;
  /** Whether the file may have no name column. `name` is then empty. */
  readonly allowsUnnamed?: boolean;
  /** Whether the caller separates rows by the column `variant`. Otherwise each variant is its own series. */
  readonly handlesVariants?: boolean;
  readonly readsDates?: boolean;
  /** Whether each row may be a different metric, in which case only the last row can be a spreadsheet's total. */
  readonly isMetricList?: boolean;
}

/** Returns the header's name columns. The first names a series, and the others distinguish rows of the same name. */
export function findNameColumns(text: string): string[] {
  return NAME_COLUMNS.filter((column) => findHeader(text, [column, "value"]));
}

/** Reads a CSV file with a column `value`, and converts each series to its first unit. */
export function readMeasurements(text: string, options: MeasurementOptions = {}): Measurement[] {
  const [nameColumn = options.allowsUnnamed ? undefined : "series", ...otherNameColumns] =
    findNameColumns(text);
  const required: Columns = {
    ...(nameColumn && { [nameColumn]: "text" }),
    ...options.required,
    value: "number",
  };
  const textColumns = [...otherNameColumns, ...(options.readsDates ? DATE_COLUMNS : [])];
  const optional: Columns = {
    ...OPTIONAL_COLUMNS,
    ...Object.fromEntries(textColumns.map((name) => [name, "text"])),
    ...options.optional,
  };
  const rows = readColumns(text, required, optional, options.isMetricList ? 1 : undefined) as Cells[];
  const header = findHeader(text, Object.keys(required));
  const headerUnit = header?.units[header.names.indexOf("value")];
  const getDate = createDateGetter(rows);
  const settingColumns = DEFAULT_SETTINGS.filter((column) => header?.names.includes(column));
  const candidateLabels = [...otherNameColumns, ...(options.handlesVariants ? [] : ["variant"])];
  const labelColumns = candidateLabels.filter((column) => header?.names.includes(column));

  const parsed = rows.map((cells) => ({
    name: String(cells[nameColumn ?? ""] ?? ""),
    value: cells.value,
    unit: parseUnit(cells, headerUnit),
    better: parseDirection(cells),
    role: "primary" as const,
    line: cells.line,
    date: getDate(cells),
    cells,
  }));
  // Labels such as `variant` only distinguish rows within a file: `old` in one file is compared with `new` in another.
  const labeled = nameByParameters(
    parsed.map((row) => ({ ...row, parameters: pickCells(row.cells, labelColumns) })),
  );
  const readings = parsed.map((row, index) => ({
    ...row,
    name: (labeled[index] as Reading).name,
    parameters: pickCells(row.cells, settingColumns),
  }));
  const named = nameByParameters(
    readings,
    options.handlesVariants ? findVaryingWithinVariant(readings) : readings,
  );
  const measurements = readings.map((row, index) => ({ ...row, series: (named[index] as Reading).name }));
  for (const series of Map.groupBy(measurements, (row) => row.series).values()) normalizeSeries(series);
  return measurements;
}

function pickCells(cells: Cells, columns: readonly string[]): Reading["parameters"] {
  return columns.length === 0
    ? undefined
    : Object.fromEntries(columns.map((column) => [column, cells[column]]));
}

/** A parameter that is constant within each variant describes the variants, and does not split a series. */
function findVaryingWithinVariant<Row extends Reading & { cells: Cells }>(rows: readonly Row[]): Row[] {
  const groups = Map.groupBy(rows, ({ name, cells }) => `${name}\n${cells.variant}`);
  return [...groups.values()]
    .filter((group) => new Set(group.map(({ parameters }) => JSON.stringify(parameters))).size > 1)
    .flat();
}

function parseUnit(cells: Cells, headerUnit: string | undefined): string {
  const unit = String(cells.unit ?? cells.units ?? headerUnit ?? "");
  if (!headerUnit || getUnitFactor(unit, headerUnit) === 1) return unit;
  throw new LineError(
    cells.line,
    `the unit is ${quoteExcerpt(unit)}, but the header gives ${quoteExcerpt(headerUnit)}. Remove the unit from the header.`,
  );
}

/** A column `direction` may mean something else, such as upload and download, so only `better` is validated. */
function parseDirection({ better, direction, line }: Cells): Better | undefined {
  const text = String(better ?? direction).toLowerCase();
  const parsed = DIRECTIONS.find((candidate) => candidate === text);
  if (parsed || better === undefined) return parsed;
  throw new LineError(line, `"better" must be higher or lower, not ${quoteExcerpt(String(better))}.`);
}

/** A column `time` holds a date, a time of day for the column `date`, or a duration, which is ignored. */
function createDateGetter(rows: readonly Cells[]): (cells: Cells) => string | undefined {
  const column = DATE_COLUMNS.find((name) => rows.some((cells) => name in cells));
  if (column === undefined) return () => undefined;
  const isDate = ({ time = "" }: Cells): boolean =>
    isCalendarDate(String(time)) || Number(time) >= MIN_UNIX_TIME;
  if (column === "time" && !rows.slice(0, 100).some(isDate)) return () => undefined;
  return (cells) => {
    const date = String(cells[column] ?? "");
    const hasTimeOfDay =
      /^\d{1,2}:\d\d/.test(String(cells.time)) && !date.includes(":") && !/^\d+$/.test(date);
    return hasTimeOfDay ? `${date} ${cells.time}` : date;
  };
}

/** Gives all rows one unit and direction. A cell may be empty where the other rows agree on its value. */
function normalizeSeries(
  rows: (Pick<Measurement, "series" | "line"> & { value: number; unit: string; better?: Better })[],
): void {
  const unitRow = rows.find(({ unit }) => unit !== "");
  const unit = unitRow?.unit ?? "";
  const hasOneUnit = rows.every((row) => row.unit === "" || row.unit === unit);
  const directionRow = rows.find(({ better }) => better !== undefined);
  const better = directionRow?.better ?? inferDirection(unit);
  for (const row of rows) {
    const factor = hasOneUnit ? 1 : getUnitFactor(row.unit, unit);
    if (factor === undefined) {
      throw new LineError(
        row.line,
        `the unit ${quoteExcerpt(row.unit)} cannot be converted to ${quoteExcerpt(unit)}, which ${quoteExcerpt(row.series)} has on line ${unitRow?.line}. Use one unit, or two names.`,
      );
    }
    if (row.better !== undefined && row.better !== better) {
      throw new LineError(
        row.line,
        `"better" differs from line ${directionRow?.line}, for the same series. Use one direction.`,
      );
    }
    row.value *= factor;
    row.unit = unit;
    row.better = better;
  }
}
