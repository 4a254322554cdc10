import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import { createRandom } from "../../src/stats/random.ts";
import type { Trace } from "./traces.ts";

const LENGTH = 50_000;

/** Noise of known distributions, with low and high variance. Each function returns a trial's log value. */
export function createSyntheticTraces(seed: number): Trace[] {
  const random = createRandom(seed);
  const drawNormal = (): number => normalQuantile(random(), 0, 1);
  let level = 0;
  const shapes: Record<string, (trial: number) => number> = {
    "normal 1%": () => 0.01 * drawNormal(),
    "normal 4%": () => 0.04 * drawNormal(),
    "normal 8%": () => 0.08 * drawNormal(),
    "heavy-tailed": () => (0.02 * drawNormal()) / Math.sqrt((drawNormal() ** 2 + drawNormal() ** 2) / 2),
    skewed: () => -0.05 * Math.log(1 - random()),
    "two modes 5% apart": () => 0.003 * drawNormal() + (random() < 0.5 ? 0.05 : 0),
    "two modes 30% apart": () => 0.02 * drawNormal() + (random() < 0.3 ? 0.3 : 0),
    drifting: () => {
      level = 0.998 * level + 0.02 * drawNormal();
      return level + 0.02 * drawNormal();
    },
    "every second trial slow": (trial) => 0.003 * drawNormal() + (trial % 2) * 0.08,
    "coarse clock": () => Math.log(Math.round(8.3 + 0.4 * drawNormal())),
  };
  return Object.entries(shapes).map(([name, shape]) => ({
    name,
    better: "lower",
    hosts: [Array.from({ length: LENGTH }, (_, trial) => Math.exp(shape(trial)))],
  }));
}
