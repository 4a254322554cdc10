import { type ChangeLocation, estimateShiftAt, locateChange } from "./change-points-locate.ts";
import {
  computeRankSums,
  findSeparatedSteps,
  findStrongestSegment,
  findStrongestStep,
  isAutocorrelated,
  MIN_SEGMENT_LENGTH,
} from "./change-points-scan.ts";
import { selectQuantileInPlace } from "./change-points-select.ts";
import { computeSortedQuantile, sortAscending } from "./summary.ts";

export interface ChangePoint extends ChangeLocation {
  /** The typical value of the level that ends, and of the one that begins at `index`. */
  readonly before: number;
  readonly after: number;
  /** `after / before - 1` near the change, with its 95% interval. Null where `before` is zero. */
  readonly change: { estimate: number | null; low: number | null; high: number | null };
}

/** Finds the level shifts in `series`. The false positive rate is about 3% per series. */
export function findChangePoints(series: readonly number[]): ChangePoint[] {
  const raw = new Float64Array(series);
  const isLogged = series.every((value) => value > 0);
  const values = raw.slice();
  if (isLogged)
    for (let position = 0; position < values.length; position++)
      values[position] = Math.log(values[position] as number);
  const locations = refineLocations(values, splitRecursively(values));
  return locations.map((location, position) => {
    const [start, end] = [
      locations[position - 1]?.index ?? 0,
      locations[position + 1]?.index ?? values.length,
    ];
    const before = selectQuantileInPlace(raw.slice(start, location.index), 0.5);
    const after = selectQuantileInPlace(raw.slice(location.index, end), 0.5);
    const { estimate, low, high } = estimateShiftAt(values.subarray(start, end), location.index - start);
    const toRelativeChange = (shift: number): number | null => {
      if (isLogged) return Math.expm1(shift);
      return before === 0 ? null : shift / Math.abs(before);
    };
    return {
      ...location,
      before,
      after,
      change: {
        estimate: toRelativeChange(estimate),
        low: toRelativeChange(low),
        high: toRelativeChange(high),
      },
    };
  });
}

/** Binary segmentation: splits `values` at its strongest change, and recurses until no segment has one. */
function splitRecursively(values: Float64Array): number[] {
  const found: number[] = [];
  const parts: [number, number][] = [[0, values.length]];
  for (const [start, end] of parts) {
    const indexes = findStrongestChange(values.subarray(start, end), getMinSegmentLength(end, values)).map(
      (index) => start + index,
    );
    if (indexes.length === 0) continue;
    found.push(...indexes);
    [start, ...indexes].forEach((from, position) => {
      parts.push([from, indexes[position] ?? end]);
    });
  }
  return found.sort((a, b) => a - b);
}

/** The last segment may be shorter, so that a recent change is reported early. */
function getMinSegmentLength(end: number, values: Float64Array): number {
  return end === values.length ? 2 : MIN_SEGMENT_LENGTH;
}

/** `mayReturn` also searches for a temporary level. */
function findStrongestChange(
  values: Float64Array,
  minLastLength: number,
  { mayReturn = true } = {},
): readonly number[] {
  const sorted = sortAscending(values);
  const sums = computeRankSums(values, sorted);
  const step = findStrongestStep(sums, minLastLength);
  const segment = mayReturn ? findStrongestSegment(sums, step.margin) : undefined;
  const indexes = segment?.indexes ?? (step.margin > 0 ? step.indexes : findSeparatedSteps(values, sorted));
  if (indexes.length > 0 || !mayReturn || !isAutocorrelated(sums) || !hasSharpLevels(values, sorted))
    return indexes;
  // Many temporary levels mask each other, so search a shorter range.
  const quarter = Math.floor(values.length / 4);
  return findStrongestChange(values.subarray(quarter, -quarter), MIN_SEGMENT_LENGTH).map(
    (index) => quarter + index,
  );
}

/**
 * Whether the values span more than six median point-to-point differences. Noise spans three, and a slow
 * oscillation about five.
 */
function hasSharpLevels(values: Float64Array, sorted: Float64Array): boolean {
  const moves = values.subarray(1).map((value, position) => Math.abs(value - (values[position] as number)));
  return (
    computeSortedQuantile(sorted, 0.9) - computeSortedQuantile(sorted, 0.1) >
    6 * selectQuantileInPlace(moves, 0.5)
  );
}

/**
 * Retests and relocates each of `cuts` between its neighbours, since other changes in its segment may have
 * biased it.
 */
function refineLocations(values: Float64Array, cuts: readonly number[]): ChangeLocation[] {
  const locations: ChangeLocation[] = [];
  for (let position = 0; position < cuts.length; position++) {
    const start = locations.at(-1)?.index ?? 0;
    const end = cuts[position + 1] ?? values.length;
    const part = values.subarray(start, end);
    const minLastLength = getMinSegmentLength(end, values);
    const [guess] = findStrongestChange(part, minLastLength, { mayReturn: false });
    if (guess === undefined) continue;
    const first = locateChange(part, guess, minLastLength);
    // A more accurate location improves the estimate of the noise density.
    const { index, earliest, latest } =
      first.index === guess ? first : locateChange(part, first.index, minLastLength);
    locations.push({ index: start + index, earliest: start + earliest, latest: start + latest });
  }
  return locations;
}
