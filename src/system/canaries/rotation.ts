import { type Canary, type CanaryMeasurement, readCanary, WINDOW_MS } from "./canary.ts";

/**
 * Creates a function that runs `first`, and then as many of `others`, round-robin, as `allowanceSeconds`
 * covers. The unspent or overspent time carries over to the next call.
 */
export function createRotation(
  first: Canary,
  others: readonly Canary[],
  now: () => number = () => performance.now(),
): (allowanceSeconds: number) => Promise<CanaryMeasurement[]> {
  let balanceMs = 0;
  let nextIndex = 0;
  return async (allowanceSeconds) => {
    balanceMs += allowanceSeconds * 1000;
    // Waiting for two windows keeps `first` from using the whole balance.
    if (balanceMs < 2 * WINDOW_MS) return [];
    const deadline = now() + balanceMs;
    const readings = [await readCanary(first)];
    for (let count = 0; count < others.length; count++) {
      if (count > 0 && now() + WINDOW_MS > deadline) break;
      readings.push(await readCanary(others[nextIndex++ % others.length] as Canary));
    }
    // The balance is capped, so that a long trial does not fund canaries after many short ones.
    balanceMs = Math.min(deadline - now(), WINDOW_MS);
    return readings;
  };
}
