import type { JobOutcome } from "../../agent/job.ts";
import type { LockstepSchedule } from "../../agent/platform/linux/lockstep.ts";
import type { Round } from "../../result/log.ts";
import type { Mode } from "../../result/plan.ts";
import type { Side } from "../../result/verdicts.ts";
import { getHosts, getNodes } from "../cluster/cluster.ts";
import type { RoundRequest } from "../scheduler/runner.ts";
import { interleaveLoads, type Slicing } from "../trial/interleave-loads.ts";
import { type MeasuredTrial, measureTrials } from "../trial/measure-trials.ts";
import type { TrialRun } from "../trial/trial.ts";
import type { BatchSettings } from "./batch.ts";
import { alternateOrder, Crosscheck, describeInterleavingFailure, indexBySide } from "./crosscheck.ts";
import { createRound, type RoundExecutor } from "./executor.ts";
import { SerialExecutor } from "./serial.ts";
import type { TaskRunner } from "./task-runner.ts";

/** What distinguishes one way of running both sides in alternating time slices from another. */
export interface InterleavedMode {
  readonly name: Exclude<Mode, "serial">;
  /** The number of serial rounds that must all contradict the mode before it is rejected. */
  readonly minSerialRounds: number;
  getScheduling(crosscheck: Crosscheck): Scheduling;
  /** Removes the effect of the pauses from the samples of `trials`, which are in the order of the schedule's jobs. */
  correctTrials(trials: MeasuredTrial[], schedule: LockstepSchedule): MeasuredTrial[];
  /** Describes how every serial round so far contradicts the mode, if they all do in the same way. */
  findDiscrepancy(crosscheck: Crosscheck): string | undefined;
}

export interface Scheduling extends Slicing {
  /** Whether both sides run on one CPU, and so share its contention with other tenants. */
  readonly isPinned: boolean;
}

/**
 * Runs both sides at once on the driver's host, in alternating time slices. Serial rounds cross-check the result,
 * and the task falls back to them for the rest of the run if they contradict it.
 */
export class InterleavedExecutor implements RoundExecutor {
  readonly crosscheck: Crosscheck;
  private readonly runner: TaskRunner;
  private readonly mode: InterleavedMode;
  private readonly serial: SerialExecutor;
  private hasFallenBack = false;
  /** Interleaved rounds that do not count until a serial round agrees with them. */
  private readonly withheld: Round[] = [];

  constructor(runner: TaskRunner, mode: InterleavedMode) {
    this.runner = runner;
    this.mode = mode;
    this.serial = new SerialExecutor(runner);
    this.crosscheck = new Crosscheck(mode.minSerialRounds);
    if (spansNodes(runner)) this.fallBack("it runs on several nodes, which cannot be paused as one");
  }

  get isEnabled(): boolean {
    return !this.hasFallenBack && !this.runner.isPatchOnly;
  }

  /**
   * A discrepancy is resolved over the following requests, with one more round of each kind in each. The rounds of a
   * batch's other benchmarks then run in the same processes.
   */
  async runRound({ kind, order }: RoundRequest): Promise<Round[]> {
    const { crosscheck, withheld } = this;
    const rounds: Round[] = [];
    if (this.isEnabled && kind !== "warmup") {
      if (crosscheck.isSerialRoundDue(withheld.length > 0))
        rounds.push(await this.runSerialCrosscheck(order));
      const round = await this.runInterleaved(kind, order);
      if (round) {
        withheld.push(round);
        const discrepancy = this.mode.findDiscrepancy(crosscheck);
        if (discrepancy === undefined) return [...rounds, ...withheld.splice(0)];
        if (!crosscheck.isConclusive()) return rounds;
        this.fallBack(discrepancy);
      }
    }
    return [...rounds, ...this.takeWithheldRounds(), await this.runSerial(kind, order)];
  }

  takeWithheldRounds(): Round[] {
    return this.withheld.splice(0).map((round) => ({ ...round, kind: "crosscheck" }));
  }

  /** Has all further rounds run in serial. Only a mode that the config asks for by name is worth a note. */
  fallBack(reason: string): void {
    const { task, note } = this.runner.context;
    this.hasFallenBack = true;
    if (task.mode !== "auto")
      note(`${task.name} is measured in serial rounds, not ${this.mode.name}: ${reason}.`, "serial-fallback");
  }

  private runSerialCrosscheck(order: readonly Side[]): Promise<Round> {
    return this.runSerial("crosscheck", alternateOrder(order, this.crosscheck.serial.length));
  }

  private async runSerial(kind: Round["kind"], order: readonly Side[]): Promise<Round> {
    const measured = await this.serial.measureRound(order);
    // A warm-up round starts on cold caches and may be traced, so it is no reference.
    if (this.isEnabled && kind !== "warmup") this.crosscheck.addSerialRound(indexBySide(measured));
    return createRound(this.runner.task.name, kind, "serial", measured);
  }

  /** Returns undefined if the task fell back during this round. */
  private async runInterleaved(kind: Round["kind"], order: readonly Side[]): Promise<Round | undefined> {
    const { runner, mode, crosscheck } = this;
    try {
      const measured = await runner.measureRound({ order, isInterleaved: true }, (batch) =>
        this.measureInterleaved(order, batch),
      );
      crosscheck.interleaved.push(indexBySide(measured));
      return createRound(runner.task.name, kind, mode.name, measured);
    } catch (error) {
      runner.context.signal?.throwIfAborted();
      // Sides that share a port or a lock fail only together. Any other error recurs in the serial round.
      this.fallBack(describeInterleavingFailure(error));
      return undefined;
    }
  }

  private async measureInterleaved(order: readonly Side[], batch?: BatchSettings): Promise<MeasuredTrial[]> {
    const { runner, mode, crosscheck } = this;
    const { isPinned, ...slicing } = mode.getScheduling(crosscheck);
    const timeoutSeconds = 2 + 4 * crosscheck.getMaxSerialSeconds() + (batch?.extraTimeoutSeconds ?? 0);
    let schedule: LockstepSchedule | undefined;
    const runLoads = async (runs: readonly TrialRun[]): Promise<JobOutcome[][]> => {
      const interleaved = await interleaveLoads(runs, slicing, Math.min(runner.task.timeout, timeoutSeconds));
      schedule = interleaved.schedule;
      return interleaved.outcomesByRun;
    };
    const trialContexts = order.map((side) => runner.trialContexts[side]);
    const trials = await measureTrials(
      runner.beginRound({ isPinned: isPinned && !batch, load: batch?.load }),
      trialContexts,
      runLoads,
    );
    return schedule ? mode.correctTrials(trials, schedule) : trials;
  }
}

export function spansNodes({ context: { cluster, task } }: TaskRunner): boolean {
  return getHosts(cluster).length > 1 || getNodes(cluster, task.on).length > 1;
}
