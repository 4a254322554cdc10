import type { Side } from "../../src/result/verdicts.ts";
import { measureRates, type Rates, type Sampling } from "./rates.ts";
import { simulateRun } from "./replay.ts";
import { drawNoise } from "./situations.ts";

/** A constant offset for each side and metric. Deviations are standard deviations of a log value. */
export interface Placement {
  readonly metricCount: number;
  /** Between the first builds of the same source. */
  readonly initialDeviation: number;
  /** Between the states that a re-randomization draws. */
  readonly freshDeviation: number;
  /** The factor by which the patch's first build is slower in the first metric through its placement alone. */
  readonly initialFactor?: number;
  /** `relink`: the offset belongs to the binary. `copy`: it belongs to the page cache. */
  readonly remedy: "relink" | "copy";
}

const TRIAL_DEVIATION = 0.01;
const ROUNDS_PER_LAYOUT = 3;

export const PLACEMENTS = {
  "Code layout: 1% a build, 4% relinked": {
    metricCount: 1,
    initialDeviation: 0.01,
    freshDeviation: 0.04,
    remedy: "relink",
  },
  "Code layout: the patch's build is 10% slower": {
    metricCount: 1,
    initialDeviation: 0.01,
    freshDeviation: 0.04,
    initialFactor: 1.1,
    remedy: "relink",
  },
  "Page cache: 1% a side, 30 metrics": {
    metricCount: 30,
    initialDeviation: 0.01,
    freshDeviation: 0.01,
    remedy: "copy",
  },
} satisfies Record<string, Placement>;

/** The verdicts' rates if the first metric has the true `slowdown`. Without `isRandomized`, offsets never change. */
export function measurePlacement(
  { metricCount, initialDeviation, freshDeviation, initialFactor = 1, remedy }: Placement,
  { slowdown, isRandomized }: { slowdown: number; isRandomized: boolean },
  sampling: Sampling,
): Promise<Rates> {
  const roundsPerLayout = isRandomized && remedy === "relink" ? ROUNDS_PER_LAYOUT : undefined;
  return measureRates(sampling, (random) => {
    const drawOffsets = (deviation: number, firstFactor = 1): number[] =>
      Array.from(
        { length: metricCount },
        (_, index) => drawNoise(random, deviation) * (index === 0 ? firstFactor : 1),
      );
    const offsets = {
      base: drawOffsets(initialDeviation),
      patch: drawOffsets(initialDeviation, initialFactor),
    };
    const layouts: Partial<Record<Side, number>> = {};
    return simulateRun(
      (side, { layout, isSuspected }) => {
        const isRedrawn = remedy === "relink" ? layout !== layouts[side] : isRandomized && isSuspected;
        if (isRedrawn) offsets[side] = drawOffsets(freshDeviation);
        layouts[side] = layout;
        return offsets[side].map(
          (offset, index) =>
            offset *
            drawNoise(random, TRIAL_DEVIATION) *
            (side === "patch" && index === 0 ? 1 + slowdown : 1),
        );
      },
      random,
      roundsPerLayout,
    );
  });
}
