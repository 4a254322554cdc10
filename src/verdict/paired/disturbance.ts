import type { CanaryReading, Round, Trial } from "../../result/log.ts";
import { computeMedian } from "../../stats/summary.ts";
import {
  type Canary,
  collectCanaries,
  createOutlierTest,
  estimateCanaryShift,
  getCanaryKey,
  getRoundReadings,
  isLoad,
  MIN_READINGS,
} from "./canaries.ts";

/**
 * Only this many readings define the typical value, since a lasting change in the host affects both sides.
 */
const RECENT_READINGS = 24;
const MAX_DISCARDED = { initial: 2, fractionOfRounds: 0.2 };
/** Discarding stops once one side alone was disturbed this many times more than the other. */
const MAX_IMBALANCE = 2;
const CANARIES_IN_AGREEMENT = 3;

/** Tracks one task's canaries. It reads no sample and is symmetric in the sides, so it adds no bias. */
export class DisturbanceDetector {
  private readonly canaries = new Map<string, Canary>();
  private keptCount = 0;
  private discardedCount = 0;
  /**
   * The count of rounds in which only the patch's trial was disturbed, minus those in which only the base's
   * was.
   */
  private imbalance = 0;
  private patchLeakedProcesses = false;

  add(round: Round): void {
    if (round.setAside === undefined) this.keptCount++;
    else this.discardedCount++;
    const sides = new Set(this.findDisturbedCanaries(round).map(({ side }) => side));
    this.imbalance += Number(sides.has("patch")) - Number(sides.has("base"));
    this.patchLeakedProcesses ||= round.trials.some(
      (trial) => trial.side === "patch" && hasLeakedProcesses(trial),
    );
    collectCanaries([round], this.canaries);
  }

  /** Returns why `round` must be discarded and repeated, or undefined to keep it. */
  findDiscardReason(round: Round): string | undefined {
    const allowed = MAX_DISCARDED.initial + MAX_DISCARDED.fractionOfRounds * this.keptCount;
    if (this.discardedCount + 1 > allowed || Math.abs(this.imbalance) >= MAX_IMBALANCE) return undefined;
    if (round.trials.some(hasLeakedProcesses)) return undefined;
    const names = new Set(this.findDisturbedCanaries(round).map(({ reading }) => getCanaryKey(reading)));
    return names.size > 0 ? `Disturbed: ${[...names].join(", ")}` : undefined;
  }

  /** Whether the patch may have caused the disturbances. */
  suspectsPatch(): boolean {
    return this.imbalance > 0 || this.patchLeakedProcesses;
  }

  /** A canary that is worse after the patch's trials than after the base's, by half of `slowdown` or more. */
  findSharedSlowdown(slowdown: number): string | undefined {
    if (this.patchLeakedProcesses) return undefined;
    const { canaries } = this;
    return [...canaries].find(
      ([, canary]) => estimateCanaryShift(canary, canaries.size) >= slowdown / 2,
    )?.[0];
  }

  private findDisturbedCanaries(round: Round): ReturnType<typeof getRoundReadings> {
    const outliers = getRoundReadings(round).filter(({ reading }) => this.isOutlier(reading));
    // A canary of a few milliseconds has outliers that do not affect a trial, so several readings must agree.
    const canaries = new Set(outliers.map(({ reading }) => getCanaryKey(reading))).size;
    const isSupported = canaries >= CANARIES_IN_AGREEMENT || canaries < outliers.length;
    return isSupported ? outliers : outliers.filter(({ reading }) => isLoad(reading));
  }

  private isOutlier(reading: CanaryReading): boolean {
    const recent = this.canaries.get(getCanaryKey(reading))?.values.slice(-RECENT_READINGS) ?? [];
    if (recent.length < (isLoad(reading) ? 1 : MIN_READINGS)) return false;
    return createOutlierTest(reading, recent, computeMedian(recent))(reading.value);
  }
}

function hasLeakedProcesses({ leftovers }: Trial): boolean {
  return leftovers !== undefined && leftovers.length > 0;
}
