import { findUnlabeledNumbers } from "../../formats/file-names.ts";
import { listMetrics } from "../../formats/listing.ts";
import type { Reading } from "../../formats/reader.ts";
import { getUnitFactor } from "../../formats/units.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { sortAscending } from "../../stats/summary.ts";
import { truncateMiddle } from "../../util/format.ts";
import type { Input } from "./inputs.ts";

// `x-1.txt` and `x-2.txt` may be two runs or two workloads. Workloads differ in the same way on both sides.

/** Files are different workloads if their log ratio is this many times the typical one between the sides. */
const MIN_SIGNAL_TO_NOISE = 10;
/** The same ratio must exceed this on the base, since runs alone can differ by less. */
const MIN_WORKLOAD_RATIO = 1.1;

interface NumberedInput {
  readonly input: Input;
  readonly side: Side;
  readonly number: number;
}

/** One metric's log median in the files of each number. */
type LogMedians = Map<number, Partial<Record<Side, number>>>;

/** Sets `workload` for the numbered files whose values show that they are not runs of one benchmark. */
export async function separateNumberedFiles(
  inputs: Readonly<Record<Side, readonly Input[]>>,
  readInput: (input: Input) => Promise<Reading[]>,
): Promise<{ inputs: Record<Side, Input[]>; notes: string[] }> {
  const numbered = SIDES.flatMap((side) => {
    const numbers = findUnlabeledNumbers(inputs[side].map(({ path }) => path));
    return inputs[side].flatMap((input, index): NumberedInput[] => {
      const number = numbers[index];
      return number === undefined ? [] : [{ input, side, number }];
    });
  });
  const workloads = new Map<Input, number>();
  const notes: string[] = [];
  for (const files of Map.groupBy(numbered, ({ input }) => input.group).values()) {
    const patchNumbers = new Set(files.filter(({ side }) => side === "patch").map(({ number }) => number));
    const [first, second] = files.filter(({ side, number }) => side === "base" && patchNumbers.has(number));
    if (!first || !second || first.number === second.number) continue;
    const metrics = await collectLogMedians(files, readInput);
    if (metrics.length === 0) continue;
    const areWorkloads = metrics.filter(differsByNumber).length >= metrics.length / 2;
    if (areWorkloads) for (const { input, number } of files) workloads.set(input, number);
    const subject = `Files such as ${truncateMiddle(first.input.path, 80)} and ${truncateMiddle(second.input.path, 80)}`;
    notes.push(
      areWorkloads
        ? `${subject} differ in the same way on both sides, so they are compared as different workloads. If they are runs of one, label the number: \`run-1\`.`
        : `${subject} are pooled as runs of one workload. If they are different workloads, end each name with \`-run1\`.`,
    );
  }
  const labelInputs = (side: Side): Input[] =>
    inputs[side].map((input) => ({ ...input, workload: workloads.get(input) }));
  return { inputs: { base: labelInputs("base"), patch: labelInputs("patch") }, notes };
}

/** Skips a metric that has one value in a file: such a file alone cannot be judged. */
async function collectLogMedians(
  files: readonly NumberedInput[],
  readInput: (input: Input) => Promise<Reading[]>,
): Promise<LogMedians[]> {
  const metrics = new Map<string, { unit: string; medians: LogMedians }>();
  for (const { input, side, number } of files) {
    for (const { name, unit, role, value, values } of listMetrics(await readInput(input))) {
      if (role !== "primary" || values.length < 2 || value <= 0) continue;
      const metric = metrics.get(name) ?? { unit, medians: new Map() };
      metrics.set(name, metric);
      const logMedian = Math.log(value * (getUnitFactor(unit, metric.unit) ?? 1));
      metric.medians.set(number, { ...metric.medians.get(number), [side]: logMedian });
    }
  }
  return Array.from(metrics.values(), ({ medians }) => medians).filter((medians) => medians.size > 1);
}

function differsByNumber(medians: LogMedians): boolean {
  const pairs = [...medians.values()]
    .flatMap(({ base, patch }) => (base === undefined || patch === undefined ? [] : [{ base, patch }]))
    .sort((a, b) => a.base - b.base);
  const [lowest, highest] = [pairs[0], pairs.at(-1)];
  if (!lowest || !highest) return false;
  // The lower median, so that a change in half of the workloads is not taken for noise.
  const noise =
    sortAscending(pairs.map(({ base, patch }) => Math.abs(patch - base)))[(pairs.length - 1) >> 1] ?? 0;
  const [baseGap, patchGap] = [highest.base - lowest.base, highest.patch - lowest.patch];
  // One slow run of the base also gives a gap, but the patch then has none.
  return (
    baseGap > Math.log(MIN_WORKLOAD_RATIO) &&
    Math.min(baseGap, Math.abs(patchGap)) > MIN_SIGNAL_TO_NOISE * noise
  );
}
