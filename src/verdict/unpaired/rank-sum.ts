import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";

/** Above these limits the normal approximation is used. Its tail is heavier, so the interval is conservative. */
const MAX_EXACT_SAMPLE_COUNT = 50;
const MAX_EXACT_PAIR_COUNT = 100_000;

const criticalRankCache = new Map<string, number>();

/** The probability, under the null hypothesis, that every sample of a given side exceeds every sample of the other. */
export function computeSeparationProbability(baseCount: number, patchCount: number): number {
  const [smallerCount, largerCount] = [Math.min(baseCount, patchCount), Math.max(baseCount, patchCount)];
  let probability = 1;
  for (let i = 1; i <= smallerCount; i++) probability *= i / (largerCount + i);
  return probability;
}

/**
 * The largest k for which the true shift lies under the kth smallest difference between the sides with probability
 * at most `alpha`, for any distribution (Mann and Whitney 1947; Moses 1965). 0 where the samples are too few for any.
 */
export function findCriticalRank(alpha: number, baseCount: number, patchCount: number): number {
  const key = `${alpha} ${baseCount} ${patchCount}`;
  let rank = criticalRankCache.get(key);
  if (rank === undefined) {
    const [smallerCount, largerCount] = [Math.min(baseCount, patchCount), Math.max(baseCount, patchCount)];
    const isSmall =
      smallerCount <= MAX_EXACT_SAMPLE_COUNT && smallerCount * largerCount <= MAX_EXACT_PAIR_COUNT;
    rank = (isSmall ? computeExactRank : approximateRank)(alpha, smallerCount, largerCount);
    criticalRankCache.set(key, rank);
  }
  return rank;
}

/** The null distribution of U is given by the coefficients of a Gaussian binomial. */
function computeExactRank(alpha: number, smallerCount: number, largerCount: number): number {
  const probabilities = new Float64Array(Math.floor((smallerCount * largerCount) / 2) + 1);
  probabilities[0] = computeSeparationProbability(smallerCount, largerCount);
  for (let i = 1; i <= smallerCount; i++) {
    for (let u = probabilities.length - 1; u >= largerCount + i; u--) {
      probabilities[u] = (probabilities[u] as number) - (probabilities[u - largerCount - i] as number);
    }
    for (let u = i; u < probabilities.length; u++)
      probabilities[u] = (probabilities[u] as number) + (probabilities[u - i] as number);
  }
  let rank = 0;
  for (
    let tail = probabilities[0];
    tail <= alpha && rank < probabilities.length;
    tail += probabilities[rank] as number
  )
    rank++;
  return rank;
}

function approximateRank(alpha: number, smallerCount: number, largerCount: number): number {
  const standardDeviation = Math.sqrt((smallerCount * largerCount * (smallerCount + largerCount + 1)) / 12);
  return Math.max(
    0,
    Math.floor(normalQuantile(alpha, (smallerCount * largerCount) / 2, standardDeviation) + 0.5),
  );
}
