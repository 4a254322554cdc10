import type { Round } from "../../result/log.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import { computeSlowdowns } from "../../stats/pairs.ts";
import { MIN_ROUNDS } from "../../stats/sequential.ts";
import { convertZToT } from "../../stats/student.ts";
import { computeRoundNoise } from "../../verdict/paired/needs.ts";
import { TaskAccumulator } from "../../verdict/paired/task-accumulator.ts";
import { toLogThreshold } from "../../verdict/rules.ts";
import { type MeasureOptions, measureRounds } from "./loop.ts";
import type { Runner } from "./runner.ts";

/** The target 95% margin, as a fraction of a metric's threshold: at 5%, a step of 2% is then two margins. */
const MARGIN = 1 / 5;
const MARGIN_Z = 1.96;
/** Halving the margin beyond this would take 300 more rounds. */
const MAX_ROUNDS = 100;

export interface PrecisionOptions extends MeasureOptions {
  /** The target half-width of each gating metric's reported interval, as a fraction. Only the budget limits the rounds. */
  readonly precision?: number | undefined;
}

/**
 * As `measureRounds`, but defers each task's verdicts until its gating metrics reach `MARGIN`. Returns the
 * plan to judge `log` by, whose `minRounds` give the first interim analysis. That depends only on the
 * variance of the rounds, never on the estimated change.
 */
export async function measurePrecisely(
  plan: Plan,
  runner: Runner,
  log: Round[],
  options: PrecisionOptions = {},
): Promise<Plan> {
  const tasks = new Map(
    plan.tasks.map((task) => [task.name, new PrecisionStoppingRule(task, options.precision)]),
  );
  const createPlan = (getTask: (rule: PrecisionStoppingRule) => PlannedTask): Plan => ({
    ...plan,
    tasks: [...tasks.values()].map(getTask),
  });
  let seen = 0;
  await measureRounds(
    createPlan(({ task }) => task),
    runner,
    log,
    {
      ...options,
      onProgress(progress) {
        for (const round of log.slice(seen)) tasks.get(round.task)?.add(round);
        seen = log.length;
        options.onProgress?.(progress);
      },
    },
  );
  return createPlan((rule) => rule.getFinalTask());
}

/** Keeps a task's `minRounds` above its round count until its gating metrics reach `MARGIN`. */
class PrecisionStoppingRule {
  readonly task: PlannedTask;
  /** Has infinite `minRounds`, so that no metric is decided and each keeps all of its rounds. */
  private readonly accumulator: TaskAccumulator;
  private readonly planned: PlannedTask;

  private readonly precision: number | undefined;

  constructor(planned: PlannedTask, precision: number | undefined) {
    this.precision = precision;
    this.planned = planned;
    this.task = { ...planned, minRounds: Math.max(planned.minRounds, MIN_ROUNDS + 1) };
    this.accumulator = new TaskAccumulator({ ...planned, minRounds: Infinity });
  }

  add(round: Round): void {
    this.accumulator.add(round);
    const isAnalysisNext = this.accumulator.rounds.length + 1 === this.task.minRounds;
    const mayContinue = this.precision !== undefined || this.task.minRounds < MAX_ROUNDS;
    if (isAnalysisNext && mayContinue && !this.isPrecise()) this.task.minRounds++;
  }

  /** Lowers `minRounds` to the rounds that ran, so that an exhausted budget still gives a verdict. */
  getFinalTask(): PlannedTask {
    const reached = Math.min(this.task.minRounds, this.accumulator.rounds.length);
    return { ...this.planned, minRounds: Math.max(this.planned.minRounds, reached) };
  }

  private isPrecise(): boolean {
    return this.accumulator.listUndecided().every((series) => {
      const { rounds, pairs, settings } = series;
      // More rounds cannot improve the precision of a constant value.
      if (rounds < MIN_ROUNDS || new Set(computeSlowdowns(pairs)).size === 1) return true;
      const margin = (convertZToT(MARGIN_Z, rounds - 1) * computeRoundNoise(series)) / Math.sqrt(rounds);
      if (this.precision === undefined) return margin <= MARGIN * toLogThreshold(settings.threshold);
      // The reported interval has a higher confidence level than `margin`, and costs more to compute.
      const target = Math.log1p(this.precision);
      const interval = margin <= target ? series.conclude().slowdown : undefined;
      return interval !== undefined && interval.high - interval.low <= 2 * target;
    });
  }
}
