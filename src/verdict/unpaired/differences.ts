/**
 * Every difference `patch[i] - base[j]` of two sorted samples. They are never stored: one pass over both
 * samples counts them, so a metric with a million samples costs no more memory than its samples.
 */
export class Differences {
  readonly count: number;
  private readonly base: Float64Array;
  private readonly patch: Float64Array;
  /** The nearest differences on either side of the last limit that was counted. */
  private nearestBelow = 0;
  private nearestAbove = 0;

  constructor(base: Float64Array, patch: Float64Array) {
    this.base = base;
    this.patch = patch;
    this.count = base.length * patch.length;
  }

  countAtMost(limit: number): number {
    const { base, patch } = this;
    let nearestBelow = Number.NEGATIVE_INFINITY;
    let nearestAbove = Number.POSITIVE_INFINITY;
    let count = 0;
    let j = 0;
    for (let i = 0; i < patch.length; i++) {
      const value = patch[i] as number;
      while (j < base.length && value - (base[j] as number) > limit) j++;
      count += base.length - j;
      if (j < base.length) nearestBelow = Math.max(nearestBelow, value - (base[j] as number));
      if (j > 0) nearestAbove = Math.min(nearestAbove, value - (base[j - 1] as number));
    }
    this.nearestBelow = nearestBelow;
    this.nearestAbove = nearestAbove;
    return count;
  }

  /** The `rank`th smallest, from 1. A `rank` outside 1 to `count` gives an infinite bound. */
  getByRank(rank: number): number {
    if (rank < 1) return Number.NEGATIVE_INFINITY;
    if (rank > this.count) return Number.POSITIVE_INFINITY;
    let low = (this.patch[0] as number) - (this.base[this.base.length - 1] as number);
    let high = (this.patch[this.patch.length - 1] as number) - (this.base[0] as number);
    while (low < high) {
      const middle = (low + high) / 2;
      const count = this.countAtMost(middle < high ? middle : low);
      if (count === rank) return this.nearestBelow;
      if (count > rank) high = this.nearestBelow;
      else low = this.nearestAbove;
    }
    return low;
  }

  /** The Hodges-Lehmann estimate of the shift. */
  computeMedian(): number {
    const lower = this.getByRank(Math.ceil(this.count / 2));
    return this.countAtMost(lower) > this.count / 2 ? lower : (lower + this.nearestAbove) / 2;
  }
}
