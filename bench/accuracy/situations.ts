import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import type { Side } from "../../src/result/verdicts.ts";
import type { Random } from "../../src/stats/random.ts";
import { measureRates, type Rates, type Sampling } from "./rates.ts";
import { simulateRun } from "./replay.ts";

/** Starts one run. The function that it returns gives each metric's time in the next trial. */
export type Situation = (random: Random) => (isChanged: boolean) => number[];

/** Slowdowns of the threshold or more that do not scale every reported value alike. */
export const SITUATIONS = {
  "30% of trials take 2x": createPartialSlowdown({ before: 0, after: 0.3, factor: 2 }),
  "25% of trials take 1.25x": createPartialSlowdown({ before: 0, after: 0.25, factor: 1.25 }),
  "A 2x mode goes from 20% to 45% of trials": createPartialSlowdown({ before: 0.2, after: 0.45, factor: 2 }),
  "5%, and 2% on the next trial, noise 1%": createCarryover(0.01),
  "5%, and 2% on the next trial, noise 2%": createCarryover(0.02),
  "5%, and 2% on the next trial, noise 3%": createCarryover(0.03),
  "5% on a clock of 10 to 20 ticks": createCoarseClock(10, 20),
  "5% on a clock of 20 to 50 ticks": createCoarseClock(20, 50),
  "2x from round 14, beside a noisy metric": createLateSlowdown(14),
} satisfies Record<string, Situation>;

/** The verdicts' rates. With `hasChange` false, the patch is the same as the base. */
export function measureSituation(
  situation: Situation,
  hasChange: boolean,
  sampling: Sampling,
): Promise<Rates> {
  return measureRates(sampling, (random) => {
    const measureTrial = situation(random);
    return simulateRun((side: Side) => measureTrial(hasChange && side === "patch"), random);
  });
}

export function drawNoise(random: Random, deviation: number): number {
  return Math.exp(normalQuantile(random(), 0, deviation));
}

/** The fraction of trials that take `factor` times as long goes from `before` to `after`. */
function createPartialSlowdown({
  before,
  after,
  factor,
}: Record<"before" | "after" | "factor", number>): Situation {
  return (random) => (isChanged) => [
    drawNoise(random, 0.01) * (random() < (isChanged ? after : before) ? factor : 1),
  ];
}

function createCarryover(deviation: number): Situation {
  return (random) => {
    let followsChange = false;
    return (isChanged) => {
      const time = drawNoise(random, deviation) * (isChanged ? 1.05 : 1) * (followsChange ? 1.02 : 1);
      followsChange = isChanged;
      return [time];
    };
  };
}

/** Each run draws a trial's true length in ticks, and noise of 0.5% to 1%. */
function createCoarseClock(minTicks: number, maxTicks: number): Situation {
  return (random) => {
    const ticks = minTicks + (maxTicks - minTicks) * random();
    const deviation = 0.005 * (1 + random());
    return (isChanged) => [Math.round(ticks * drawNoise(random, deviation) * (isChanged ? 1.05 : 1))];
  };
}

/** The first metric passes before it slows down. The second keeps the task running. */
function createLateSlowdown(firstSlowRound: number): Situation {
  return (random) => {
    let trialCount = 0;
    return (isChanged) => {
      const round = Math.floor(trialCount++ / 2);
      // The second metric's noise fades, so that it is undecided at `firstSlowRound` and passes later.
      const deviation = round < firstSlowRound ? 0.3 : 0.02;
      return [
        drawNoise(random, 0.01) * (isChanged && round >= firstSlowRound ? 2 : 1),
        drawNoise(random, deviation),
      ];
    };
  };
}
