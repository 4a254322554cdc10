import { toFailure, withErrorContext } from "../../result/failure.ts";
import type { NoteListener } from "../../result/note.ts";
import type { PlannedTask } from "../../result/plan.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { seedServices } from "../cluster/services.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import type { Isolation } from "../isolation/isolation.ts";
import { PlacementRandomizer } from "../layout/randomizer.ts";
import type { CanarySampler } from "../trial/canary-sampler.ts";
import type { MeasuredTrial, RoundContext } from "../trial/measure-trials.ts";
import { createSampleReader, type SampleReader } from "../trial/readings.ts";
import type { LoadOptions } from "../trial/trial.ts";
import { TrialContext } from "../trial/trial-context.ts";
import { TrialLength } from "../trial/trial-length.ts";
import type { RoundBatcher, RoundMeasurer } from "./batch.ts";
import type { RoundShape } from "./round-merger.ts";

export interface TaskContext {
  readonly task: MeasuredTask;
  readonly planned: PlannedTask;
  readonly budgetSeconds: number;
  readonly seed: number;
  readonly cluster: Cluster;
  /** Whether the base's config lacks the task, so that the base may be unable to run it. */
  readonly added: boolean;
  readonly canaries: CanarySampler;
  readonly isolation: Isolation;
  /** Set for a benchmark that shares processes with others. */
  readonly batcher?: RoundBatcher;
  readonly signal: AbortSignal | undefined;
  getElapsedSeconds(): number;
  readonly note: NoteListener;
}

export interface RoundOptions {
  readonly isPinned?: boolean;
  /** Whether the round observes how the load uses its threads. Its samples do not count. */
  readonly isProbe?: boolean;
  /** Replaces the task's own command and variables. */
  readonly load?: LoadOptions;
}

/** The state of one task that all of its executors share: both trial contexts, the round count, and whether the base can run it. */
export class TaskRunner {
  readonly context: TaskContext;
  readonly task: MeasuredTask;
  readonly randomizer: PlacementRandomizer;
  /** Set for a harness benchmark. */
  readonly trialLength: TrialLength | undefined;
  readonly trialContexts: Readonly<Record<Side, TrialContext>>;
  /** Rounds begun, including warm-up and cross-check rounds. */
  roundCount = 0;
  private readonly readSamples: SampleReader;
  private baseState: "untried" | "runnable" | "unrunnable" = "untried";

  constructor(context: TaskContext) {
    const { task, planned, cluster, signal } = context;
    this.context = context;
    this.task = task;
    this.randomizer = new PlacementRandomizer(context);
    const lengthOptions = { benchtime: task.benchtime, threshold: planned.threshold, seed: context.seed };
    this.trialLength = task.benchmark && new TrialLength(task.benchmark, lengthOptions);
    this.trialContexts = {
      base: new TrialContext(task, "base", cluster, signal),
      patch: new TrialContext(task, "patch", cluster, signal),
    };
    this.readSamples = createSampleReader(task, planned.rules, (message) =>
      context.note(message, "metric-left-out"),
    );
  }

  /** Whether the task is new and the base failed to run it. */
  get isPatchOnly(): boolean {
    return this.baseState === "unrunnable";
  }

  async seedServices(): Promise<void> {
    for (const side of SIDES) {
      const trialContext = this.trialContexts[side];
      await this.context.isolation
        .traceSeed(trialContext, () => seedServices(trialContext))
        .catch((error) =>
          this.rethrowUnlessNew(withErrorContext(error, { task: this.task.name, side }), side),
        );
    }
  }

  /** Calls `measure`, unless the round is merged into another benchmark's. */
  measureRound(shape: RoundShape, measure: RoundMeasurer): Promise<MeasuredTrial[]> {
    return this.context.batcher?.measureRound(this, shape, measure) ?? measure();
  }

  beginRound({ isPinned, isProbe, load: overrides }: RoundOptions = {}): RoundContext {
    const { canaries, getElapsedSeconds } = this.context;
    const { probeEnv, pinnedEnv } = this.task.benchmark ?? {};
    const load = {
      ...this.trialLength?.createCommands(isProbe, this.task.baseBenchmark),
      env: isProbe ? probeEnv : { ...this.randomizer.env, ...(isPinned && pinnedEnv) },
      isPinned,
      samplesThreads: isProbe,
      reusesShell: this.task.benchmark !== undefined,
      ...overrides,
    };
    return {
      roundNumber: ++this.roundCount,
      load,
      readSamples: this.readSamples,
      canaries,
      getElapsedSeconds,
    };
  }

  recordSuccess(side: Side): void {
    if (side === "base") this.baseState = "runnable";
  }

  /** Tolerates only the base's failure on its first attempt at a task that the patch adds. */
  rethrowUnlessNew(error: unknown, side: Side): void {
    const { task, added, signal, note } = this.context;
    const isPatchError = (toFailure(error).side ?? side) === "patch";
    if (isPatchError || !added || this.baseState !== "untried" || signal?.aborted) throw error;
    this.baseState = "unrunnable";
    note(`${task.name} is new, and the base cannot run it: ${getErrorMessage(error)}`, "new-task");
  }
}
