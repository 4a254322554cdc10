import { suggestAlternative } from "../../config/suggest.ts";
import { type Measurement, readMeasurements } from "../../formats/measurements.ts";
import { withSourceName } from "../../formats/source.ts";
import { type Capacity, capacityOf, MAX_NODES } from "../../stats/capacity.ts";
import { sortAscending } from "../../stats/summary.ts";
import { UserError } from "../../util/errors.ts";
import { formatNumber } from "../../util/format.ts";
import { formatSourceName, readTextFile } from "../../util/text-files.ts";

export interface CapacityRequest {
  readonly target: number;
  /** A fraction. */
  readonly confidence: number;
  /** Select rows where the file has several series or variants. */
  readonly series?: string;
  readonly variant?: string;
}

export interface CapacityResult extends Capacity, CapacityRequest {
  /** The unit of `target`, `min` and `max`: the first unit of the series in the file. */
  readonly unit?: string;
  readonly samples: number;
  /** The sample range, which reveals a misread decimal mark or unit. */
  readonly min: number;
  readonly max: number;
  readonly assumption: string;
}

const ASSUMPTION =
  "This assumes independent nodes whose outputs add up, each performing like one of the samples. Nodes that share a bottleneck, or slow down together, need more.";

/** Computes the node count that reaches a total, from one node's samples in the column `value`. */
export async function computeCapacityFromFile(
  file: string,
  request: CapacityRequest,
): Promise<CapacityResult> {
  const text = await readTextFile(file);
  const source = formatSourceName(file);
  let rows = withSourceName(source, () =>
    readMeasurements(text, { allowsUnnamed: true, handlesVariants: true }),
  );
  for (const column of ["series", "variant"] as const) {
    const getName = (row: Measurement): string =>
      column === "series" ? row.series : String(row.cells.variant ?? "");
    const names = [...new Set(rows.map(getName))];
    const requested = request[column];
    if (requested === undefined && names.length <= 1) continue;
    const help = suggestAlternative(requested, names.filter(Boolean), `It has no column "${column}".`);
    if (requested === undefined)
      throw new UserError(`${source} holds more than one ${column}: name one with --${column}. ${help}`);
    if (!names.includes(requested)) throw new UserError(`${source} has no ${column} "${requested}". ${help}`);
    rows = rows.filter((row) => getName(row) === requested);
  }
  const invalidRow = rows.find(({ value, better }) => value < 0 || better === "lower");
  if (invalidRow) {
    const reason = invalidRow.value < 0 ? "the value is negative" : "lower is better";
    throw new UserError(
      `${source}, line ${invalidRow.line}: ${reason}. Give what one node delivers, such as its throughput.`,
    );
  }
  const values = rows.map(({ value }) => value);
  const capacity = capacityOf(values, request.target, request.confidence);
  if (!capacity) {
    throw new UserError(
      `Even ${formatNumber(MAX_NODES)} nodes like those of ${source} do not reach the target with that confidence. Check that the target is in the samples' unit, or lower it or the confidence.`,
    );
  }
  const sorted = sortAscending(values);
  const [min, max] = [sorted[0] as number, sorted.at(-1) as number];
  return {
    ...capacity,
    ...request,
    unit: rows[0]?.unit ?? "",
    samples: values.length,
    min,
    max,
    assumption: ASSUMPTION,
  };
}
