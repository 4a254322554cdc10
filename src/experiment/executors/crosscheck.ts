import type { Side } from "../../result/verdicts.ts";
import { computeMedian } from "../../stats/summary.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { MeasuredTrial } from "../trial/measure-trials.ts";

export type MeasuredRound = Readonly<Record<Side, MeasuredTrial>>;

/** Interleaved rounds between two serial cross-check rounds. */
export const CROSSCHECK_INTERVAL = 12;
/** The size of a change is taken from this many of the latest interleaved rounds, which bounds the cost of a check. */
const RECENT_ROUNDS = 25;
/** The largest difference between the two modes' log ratios that is not a discrepancy. */
const CHANGE_TOLERANCE = 0.05;
/** For a large change, the tolerance is this fraction of its log ratio. */
const RELATIVE_CHANGE_TOLERANCE = 0.15;

/** A task's serial rounds and its rounds in an interleaved mode, which must agree. */
export class Crosscheck {
  readonly serial: MeasuredRound[] = [];
  readonly interleaved: MeasuredRound[] = [];
  /** For each serial round, the number of interleaved rounds before it. */
  private readonly serialPositions: number[] = [];
  private readonly minSerialRounds: number;

  /** A discrepancy rejects the mode once `minSerialRounds` serial rounds all show it. */
  constructor(minSerialRounds: number) {
    this.minSerialRounds = minSerialRounds;
  }

  addSerialRound(round: MeasuredRound): void {
    this.serial.push(round);
    this.serialPositions.push(this.interleaved.length);
  }

  isSerialRoundDue(hasDiscrepancy: boolean): boolean {
    const { serial, interleaved, minSerialRounds } = this;
    return (
      serial.length * CROSSCHECK_INTERVAL <= interleaved.length ||
      (hasDiscrepancy && serial.length < minSerialRounds)
    );
  }

  /** Whether there are enough rounds of both kinds for a discrepancy to reject the mode. */
  isConclusive(): boolean {
    return this.serial.length >= this.minSerialRounds && this.interleaved.length >= this.minSerialRounds - 1;
  }

  /**
   * For each serial round, the log ratio of the interleaved median of `getValue` to its own value. The median is that
   * of the rounds closest in time, so that a later change in the host's speed does not undo an agreement.
   */
  computeGaps(getValue: (round: MeasuredRound) => number): IteratorObject<number> {
    const { interleaved } = this;
    return this.serial.values().map((round, index) => {
      const start = Math.max(
        0,
        Math.min(this.serialPositions[index] ?? 0, interleaved.length - CROSSCHECK_INTERVAL),
      );
      const nearby = interleaved.slice(start, start + CROSSCHECK_INTERVAL);
      return Math.log(computeMedian(nearby.map(getValue)) / getValue(round));
    });
  }

  /** Whether the interleaved median of `getValue` is under every serial round's value by `tolerance`, or over every one. */
  hasGap(getValue: (round: MeasuredRound) => number, tolerance: number): boolean {
    return (
      this.computeGaps(getValue).every((gap) => gap < -tolerance) ||
      this.computeGaps(getValue).every((gap) => gap > tolerance)
    );
  }

  /** Whether every serial round shows another ratio of the patch's cost to the base's than the interleaved rounds. */
  hasChangeGap(getCost: (measured: MeasuredTrial) => number, minTolerance = 0): boolean {
    const computeRatio = ({ base, patch }: MeasuredRound): number => getCost(patch) / getCost(base);
    const logChange = Math.abs(
      Math.log(computeMedian(this.interleaved.slice(-RECENT_ROUNDS).map(computeRatio))),
    );
    return this.hasGap(
      computeRatio,
      Math.max(CHANGE_TOLERANCE, minTolerance, RELATIVE_CHANGE_TOLERANCE * logChange),
    );
  }

  /** The longest serial trial, in seconds. */
  getMaxSerialSeconds(): number {
    return Math.max(...this.serial.flatMap(({ base, patch }) => [base.usage.seconds, patch.usage.seconds]));
  }
}

export function indexBySide(measured: readonly MeasuredTrial[]): MeasuredRound {
  return Object.fromEntries(measured.map((one) => [one.trial.side, one])) as MeasuredRound;
}

/** Reverses `order` for every second cross-check round. */
export function alternateOrder(order: readonly Side[], roundCount: number): readonly Side[] {
  return roundCount % 2 ? order.toReversed() : order;
}

/** The reason to fall back to serial rounds after a round with both sides running threw `error`. */
export function describeInterleavingFailure(error: unknown): string {
  return `the two sides did not run together (${getErrorMessage(error).replace(/\.$/, "")})`;
}
