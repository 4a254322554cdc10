import type { Pairs } from "./pairs.ts";
import { computeLogRatio, listDistinctValues } from "./ratio.ts";
import { sortAscending } from "./summary.ts";

/** A larger gap between values, as a log ratio, is a second mode or a real change and not one tick. */
const MAX_TICK = 0.25;
/** How far a value may be from a whole number of ticks, in ticks: rates are printed rounded. */
const TICK_TOLERANCE = 0.05;

/**
 * The largest slowdown, as a log ratio, that rounding to a clock's ticks can hide. Noise smaller than a tick does not
 * dither the clock, so each side's mean can be off by up to half a tick however many rounds there are.
 */
export function computeQuantizationBias({ base, patch }: Pairs): number {
  const levels = listDistinctValues(base.concat(patch));
  if (levels.length > base.length) return 0;
  const tick = estimateTick(levels);
  return tick * (computeHiddenTicks(patch, tick, 1) + computeHiddenTicks(base, tick, -1));
}

/** How far the true cost can lie beyond the mean of `costs`, in ticks: above for `direction` 1, below for -1. */
function computeHiddenTicks(costs: readonly number[], tick: number, direction: 1 | -1): number {
  const center = sortAscending(costs)[costs.length >> 1] as number;
  const offsets = costs.map((cost) => Math.round((direction * computeLogRatio(center, cost)) / tick));
  // A reading one tick the other way shows that the true cost is near that edge, or that noise dithers the clock.
  if (offsets.includes(-1)) return 0;
  return Math.max(0, 0.5 - offsets.filter((offset) => offset === 1).length / costs.length);
}

/** The smallest gap between `levels` where they are multiples of it, and otherwise their last decimal digit. */
function estimateTick(levels: readonly number[]): number {
  let tick = Infinity;
  for (let index = 1; index < levels.length; index++) {
    const [lower, upper] = [levels[index - 1] as number, levels[index] as number];
    const tickCount = lower / (upper - lower);
    if (Math.abs(tickCount - Math.round(tickCount)) <= TICK_TOLERANCE)
      tick = Math.min(tick, computeLogRatio(lower, upper));
  }
  if (tick <= MAX_TICK) return tick;
  const digitTick = levels.reduce((min, level) => Math.min(min, getLastDigitTick(level)), Infinity);
  return Number.isFinite(digitTick) ? digitTick : 0;
}

/** 0.12 and 120 have a tick of one part in 12. A round number such as 100 shows none, so its tick is 1. */
export function getLastDigitTick(value: number): number {
  if (value === 0) return Infinity;
  const [digits = "", exponent] = Number(Math.abs(value).toPrecision(7))
    .toExponential()
    .replace(".", "")
    .split("e");
  const power = Number(exponent) - digits.length + 1;
  return Math.log1p(10 ** (digits.length === 1 ? Math.min(0, power) : power) / Math.abs(value));
}
