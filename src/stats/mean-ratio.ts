import type { Evidence, Pairs } from "./pairs.ts";
import { computeLogRatio, UNBOUNDED } from "./ratio.ts";
import { computeMean, computeSum } from "./summary.ts";
import { createMeanEvidence } from "./trimmed-mean.ts";

/** The log ratio of the sides' arithmetic means, with a paired delta-method standard error. Takes two or more rounds. */
export function computeMeanRatioEvidence({ base, patch }: Pairs): Evidence {
  const [baseMean, patchMean] = [computeMean(base), computeMean(patch)];
  const normalizeCost = (cost: number, sideMean: number): number =>
    sideMean === 0 ? 0 : cost / sideMean - 1;
  const squares = base.map(
    (cost, index) => (normalizeCost(patch[index] as number, patchMean) - normalizeCost(cost, baseMean)) ** 2,
  );
  const degreesOfFreedom = base.length - 1;
  const standardError = Math.sqrt(computeSum(squares) / (base.length * degreesOfFreedom));
  return createMeanEvidence({
    value: computeLogRatio(baseMean, patchMean),
    // A mean near zero can overflow the standard error to Infinity or NaN.
    standardError: Number.isNaN(standardError) ? UNBOUNDED : Math.min(standardError, UNBOUNDED),
    degreesOfFreedom,
  });
}
