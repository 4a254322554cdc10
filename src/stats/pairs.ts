import { computeLogRatio } from "./ratio.ts";

/** One metric's rounds as costs: its values, signed so that more is worse. */
export interface Pairs {
  readonly base: readonly number[];
  readonly patch: readonly number[];
}

/** An estimate of the slowdown, as a log ratio, with its test statistic and confidence bounds. */
export interface Evidence {
  /** The z-score of the estimate against `slowdown`. Negative if the estimate is below it. */
  computeZ(slowdown: number): number;
  /** The slowdown at which the z-score is `z`: a lower bound, or an upper bound for a negative `z`. */
  computeBound(z: number): number;
  estimate(): number;
}

export function computeSlowdowns({ base, patch }: Pairs): number[] {
  return base.map((cost, index) => computeLogRatio(cost, patch[index] as number));
}

/** The pairs as they would be if the patch were faster by `slowdown`, a log ratio. */
export function removeSlowdown({ base, patch }: Pairs, slowdown: number): Pairs {
  const factor = Math.exp(slowdown);
  return { base, patch: patch.map((cost) => (cost > 0 ? cost / factor : cost * factor)) };
}
