import type { Round } from "../../result/log.ts";
import type { Side } from "../../result/verdicts.ts";
import { MIN_ROUNDS } from "../../stats/sequential.ts";
import { computeSum } from "../../stats/summary.ts";
import { resolveMetricSettings } from "../../verdict/rules.ts";
import { getHosts } from "../cluster/cluster.ts";
import { createStartupSample } from "../cluster/services.ts";
import type { RoundRequest } from "../scheduler/runner.ts";
import { AlternationError, type BurstTrial } from "../trial/measure-bursts.ts";
import { findBurstDiscrepancy } from "./burst-crosscheck.ts";
import {
  alternateOrder,
  CROSSCHECK_INTERVAL,
  describeInterleavingFailure,
  indexBySide,
  type MeasuredRound,
} from "./crosscheck.ts";
import { createRound, type RoundExecutor } from "./executor.ts";
import type { ServiceGroup } from "./service-group.ts";
import type { TaskRunner } from "./task-runner.ts";

/** Both sides' services together may take this fraction of a host's available memory. The rest is page cache. */
const MAX_MEMORY_FRACTION = 0.75;
/** A load that connects to the paused side never ends. One burst may take this long, and twice a whole serial trial. */
const MIN_TIMEOUT_SECONDS = 5;

/**
 * Runs a task that has `bursts` or `shareServices`. In a burst round, both sides' services are up and their bursts
 * alternate. In a serial round, each side runs the same bursts alone. Serial rounds cross-check burst rounds, and
 * replace them for the rest of the run if they contradict them.
 */
export class BurstExecutor implements RoundExecutor {
  private readonly runner: TaskRunner;
  private readonly group: ServiceGroup;
  private readonly serialRounds: MeasuredRound[] = [];
  private readonly burstRounds: MeasuredRound[] = [];
  private latestSerialTrials: readonly BurstTrial[] = [];
  private isAlternating: boolean;

  constructor(runner: TaskRunner, group: ServiceGroup) {
    this.runner = runner;
    this.group = group;
    this.isAlternating = runner.task.bursts !== undefined && runner.task.mode === "auto";
  }

  async runRound({ kind, order }: RoundRequest): Promise<Round[]> {
    if (kind === "warmup" || this.runner.isPatchOnly) return [await this.runSerial(kind, order)];
    const obstacle = this.isAlternating && this.burstRounds.length === 0 && (await this.findObstacle());
    if (obstacle) this.fallBack(obstacle);
    const round = this.isAlternating ? await this.runAlternating("measure", order) : undefined;
    const crosschecks = await this.runCrosschecks(order);
    return [...crosschecks, round && this.isAlternating ? round : await this.runSerial(kind, order)];
  }

  private fallBack(reason: string): void {
    const { task, note } = this.runner.context;
    this.isAlternating = false;
    note(`${task.name} is measured in serial rounds, not alternating bursts: ${reason}.`, "serial-fallback");
  }

  /** Uses the warm-up round's peak memory. */
  private async findObstacle(): Promise<string | undefined> {
    const { task, planned, cluster } = this.runner.context;
    const gatedStartup = Object.keys(task.services)
      .map((name) => createStartupSample(name, 0))
      .find((sample) => resolveMetricSettings(sample, planned).gates);
    if (gatedStartup)
      return `"${gatedStartup.name}" gates, and services that start together delay each other`;
    for (const { name, agent } of getHosts(cluster)) {
      const requiredBytes = computeSum(
        this.latestSerialTrials.map(({ serviceBytes }) => serviceBytes.get(name) ?? 0),
      );
      if (requiredBytes > MAX_MEMORY_FRACTION * (await agent.getAvailableMemory()))
        return `both sides' services do not fit in the memory of ${name}`;
    }
    return undefined;
  }

  /**
   * Runs serial rounds until they agree with the burst rounds, or falls back. No verdict is possible before
   * `MIN_ROUNDS`, so the first cross-check waits until then, and no later round returns with an open discrepancy.
   */
  private async runCrosschecks(order: readonly Side[]): Promise<Round[]> {
    const { serialRounds, burstRounds } = this;
    const { planned, budgetSeconds, getElapsedSeconds } = this.runner.context;
    const rounds: Round[] = [];
    const isBudgetSpent = (): boolean => getElapsedSeconds() >= budgetSeconds;
    // The rounds of several clusters add up, so a single one may count towards a verdict.
    const minBurstRounds = planned.partial ? 1 : MIN_ROUNDS;
    while (this.isAlternating && burstRounds.length >= minBurstRounds) {
      const discrepancy = findBurstDiscrepancy(serialRounds, burstRounds, planned);
      const isDue = serialRounds.length * CROSSCHECK_INTERVAL < burstRounds.length;
      if (discrepancy?.status === "confirmed") this.fallBack(discrepancy.description);
      else if (!discrepancy && !isDue) break;
      else if (discrepancy?.status === "size-only" && isBudgetSpent()) break;
      else if (discrepancy && isBudgetSpent())
        this.fallBack(`${discrepancy.description}, and the budget ended before that was resolved`);
      else if (discrepancy && burstRounds.length < Math.min(MIN_ROUNDS, serialRounds.length)) {
        const round = await this.runAlternating("crosscheck", order);
        if (round) rounds.push(round);
      } else rounds.push(await this.runSerial("crosscheck", alternateOrder(order, serialRounds.length)));
    }
    return rounds;
  }

  private async runSerial(kind: Round["kind"], order: readonly Side[]): Promise<Round> {
    const { runner } = this;
    this.latestSerialTrials = await this.group.measureRound({ runner, order });
    // A warm-up round starts on cold caches and may be traced, so it is no reference.
    if (kind === "crosscheck") this.serialRounds.push(indexBySide(this.latestSerialTrials));
    return createRound(runner.task.name, kind, "serial", this.latestSerialTrials);
  }

  /** Returns undefined if the task fell back. */
  private async runAlternating(kind: Round["kind"], order: readonly Side[]): Promise<Round | undefined> {
    const { runner } = this;
    const serialSeconds = Math.max(...this.latestSerialTrials.map(({ usage }) => usage.seconds));
    const timeoutSeconds = Math.min(runner.task.timeout, MIN_TIMEOUT_SECONDS + 2 * serialSeconds);
    try {
      const trials = await this.group.measureRound({ runner, order, isInterleaved: true, timeoutSeconds });
      this.burstRounds.push(indexBySide(trials));
      return createRound(runner.task.name, kind, "bursts", trials);
    } catch (error) {
      runner.context.signal?.throwIfAborted();
      for (const { lost } of getHosts(runner.context.cluster)) lost.throwIfAborted();
      // Once the sides have run together, a crash or a failed check is the product's, and may not recur.
      if (this.burstRounds.length > 0 && !(error instanceof AlternationError)) throw error;
      this.fallBack(describeInterleavingFailure(error));
      return undefined;
    }
  }
}
