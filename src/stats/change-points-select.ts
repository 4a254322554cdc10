import { computeSortedQuantile } from "./summary.ts";

/** Reorders the values. Selecting a few of thousands is several times quicker than sorting them. */
export function selectQuantileInPlace(values: Float64Array, fraction: number): number {
  const position = (values.length - 1) * fraction;
  const below = Math.floor(position);
  selectByRank(values, below);
  let above = values[Math.ceil(position)] as number;
  for (let index = below + 1; index < values.length; index++)
    above = Math.min(above, values[index] as number);
  return computeSortedQuantile([values[below] as number, above], position % 1);
}

/** Hoare's selection: moves the value of `rank` to its sorted index, with no smaller value after it. */
function selectByRank(values: Float64Array, rank: number): void {
  for (let first = 0, last = values.length - 1; first < last;) {
    const pivot = values[rank] as number;
    let low = first;
    let high = last;
    while (low <= high) {
      while ((values[low] as number) < pivot) low++;
      while ((values[high] as number) > pivot) high--;
      if (low > high) break;
      const moved = values[low] as number;
      values[low++] = values[high] as number;
      values[high--] = moved;
    }
    if (high < rank) first = low;
    if (rank < low) last = high;
  }
}
