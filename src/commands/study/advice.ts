import { parseDocument } from "yaml";
import type { Config } from "../../config/schema.ts";
import { suggestConfig } from "../../config/suggest-config.ts";
import type { Task } from "../../config/tasks.ts";
import type { Work } from "../../experiment/harnesses/expand.ts";
import type { Plan } from "../../result/plan.ts";
import { computeLogRatio } from "../../stats/ratio.ts";
import { computeMedian, computeRobustDeviation } from "../../stats/summary.ts";
import { formatCount, formatDuration, formatPercent, formatValue } from "../../util/format.ts";
import { formatSeriesName } from "./samples.ts";
import type { Advice, Noise, StudyTrial } from "./study.ts";
import { computeResolutions, type Resolution } from "./thresholds.ts";

const LOAD_VARIABLE_PATTERN = /thread|client|conn|concurren|parallel|worker|jobs|users|vus/i;
/** The minimum throughput ratio over a lower load level. A level with a smaller gain is saturated. */
const MIN_GAIN = 1.05;
/**
 * A trial is cold if it is slower than the later trials by `slowdown` and by `standardErrors` standard
 * errors.
 */
const COLD_START = { slowdown: 0.02, standardErrors: 4, minLaterTrials: 3 };
/** In a shorter trial, process start-up and single interrupts are a significant part of the time. */
const MIN_TRIAL_SECONDS = 0.5;

/** The baseline variant's measurements and their configuration. */
export interface AdviceInput extends Work {
  readonly config: Config;
  readonly trials: readonly StudyTrial[];
  readonly series: readonly Noise[];
}

interface Recommendation {
  readonly text: string;
  readonly setting?: { readonly path: readonly string[]; readonly value: unknown };
}

export function createAdvice(input: AdviceInput): Advice {
  const { tasks, plan } = input;
  const trials = input.trials.filter(({ kind }) => kind === "measure");
  const recommendations = [...Map.groupBy(tasks, ({ definition }) => definition).values()].flatMap(
    (matrixTasks) => [
      ...detectSaturation(matrixTasks, input),
      ...detectColdStart(matrixTasks, trials, input),
      ...matrixTasks.flatMap((task) => [...detectShortTrials(task, trials, input)]),
    ],
  );
  const resolutions = computeResolutions(plan, trials);
  const yaml = suggestConfig(
    { plan },
    resolutions
      .filter(({ threshold, minThreshold = 0 }) => minThreshold > threshold)
      .map(({ task, name, minThreshold }) => ({ task, name, needs: { threshold: minThreshold } })),
  );
  const document = parseDocument(yaml ?? "");
  const settings = recommendations.flatMap(({ setting }) => setting ?? []);
  for (const { path, value } of settings) document.setIn(path, document.createNode(value, { flow: true }));
  return {
    findings: [
      ...recommendations.map(({ text }) => text),
      ...resolutions.map((resolution) => describeResolution(resolution, plan)),
    ],
    config: yaml || settings.length > 0 ? document.toString().trimEnd() : undefined,
  };
}

function getGatingSeries(task: Task, { series }: AdviceInput): (Noise & { metric: string })[] {
  const prefix = formatSeriesName(task.name, "");
  return series
    .filter(({ name, kind }) => kind === "gating" && name.startsWith(prefix))
    .map((noise) => ({ ...noise, metric: noise.name.slice(prefix.length) }));
}

/**
 * A load level is kept if it increases any throughput metric at any value of the matrix's other variables.
 */
function* detectSaturation(tasks: readonly [Task, ...Task[]], input: AdviceInput): Iterable<Recommendation> {
  const [{ definition }] = tasks;
  const matrix = input.config.tasks[definition]?.matrix ?? {};
  for (const [variable, levels] of Object.entries(matrix)) {
    if (!LOAD_VARIABLE_PATTERN.test(variable) || !levels.every((level) => Number(level) > 0)) continue;
    const otherVariables = Object.keys(matrix).filter((other) => other !== variable);
    const points = tasks.flatMap((task) =>
      getGatingSeries(task, input)
        .filter(({ better }) => better === "higher")
        .map(({ metric, median }) => ({
          curve: JSON.stringify([metric, otherVariables.map((other) => task.env[other])]),
          level: Number(task.env[variable]),
          median,
        })),
    );
    const curves = [...Map.groupBy(points, ({ curve }) => curve).values()];
    if (curves.length === 0 || curves.some((curve) => curve.length !== levels.length)) continue;
    const knees = curves.map((curve) => {
      const best = Math.max(...curve.map((point) => point.median));
      return Math.min(...curve.filter((point) => point.median * MIN_GAIN >= best).map(({ level }) => level));
    });
    const knee = Math.max(...knees);
    const saturatedLevels = levels.filter((level) => Number(level) > knee);
    if (saturatedLevels.length === 0) continue;
    yield {
      text: `${definition} is saturated at ${variable}=${knee}: nothing is gained at ${saturatedLevels.join(", ")} but noise and time.`,
      setting: {
        path: ["tasks", definition, "matrix", variable],
        value: levels.map(Number).filter((level) => level <= knee),
      },
    };
  }
}

function* detectColdStart(
  tasks: readonly [Task, ...Task[]],
  trials: readonly StudyTrial[],
  input: AdviceInput,
): Iterable<Recommendation> {
  const [{ definition, warmup }] = tasks;
  const counts = tasks.flatMap((task) => {
    const taskTrials = trials.filter((trial) => trial.task === task.name);
    const byMachines = [...Map.groupBy(taskTrials, ({ machines }) => machines.join()).values()];
    return getGatingSeries(task, input).map(({ metric, better }) =>
      countColdTrials(
        byMachines.map((machineTrials) =>
          machineTrials.flatMap(({ samples }) => samples.find(({ name }) => name === metric)?.value ?? []),
        ),
        better === "higher" ? -1 : 1,
      ),
    );
  });
  const coldCount = Math.max(0, ...counts);
  if (coldCount === 0) return;
  yield {
    text: `${definition} needs more warm-up: it is slower for the first ${formatCount(coldCount, "trial")} after the ${warmup} that it has.`,
    setting: { path: ["tasks", definition, "warmup"], value: warmup + coldCount },
  };
}

/**
 * Counts the leading values in `runs`, one array for each machine, that are significantly worse than the
 * later ones.
 */
function countColdTrials(runs: readonly (readonly number[])[], slowdownSign: 1 | -1): number {
  const length = Math.min(...runs.map((run) => run.length));
  const maxColdCount = Math.min(Math.floor(length / 2), length - COLD_START.minLaterTrials);
  if (maxColdCount < 1) return 0;
  const slowdowns = runs.map((run) =>
    run.map((value) => slowdownSign * computeLogRatio(computeMedian(run.slice(maxColdCount)), value)),
  );
  const deviation = computeRobustDeviation(
    slowdowns.flatMap((run) => run.slice(maxColdCount)),
    0,
  );
  const minSlowdown = Math.max(
    COLD_START.slowdown,
    (COLD_START.standardErrors * deviation) / Math.sqrt(runs.length),
  );
  let coldCount = 0;
  while (
    coldCount < maxColdCount &&
    computeMedian(slowdowns.map((run) => run[coldCount] as number)) > minSlowdown
  )
    coldCount++;
  return coldCount;
}

function* detectShortTrials(
  task: Task,
  trials: readonly StudyTrial[],
  input: AdviceInput,
): Iterable<Recommendation> {
  const gating = getGatingSeries(task, input);
  if (gating.every(({ meetsGoal, count }) => meetsGoal || count < 2)) return;
  const taskTrials = trials.filter((trial) => trial.task === task.name);
  const timed = task.format === undefined ? gating.find(({ unit }) => unit === "s") : undefined;
  const seconds = timed?.median ?? computeMedian(taskTrials.map((trial) => trial.seconds));
  if (seconds >= MIN_TRIAL_SECONDS) return;
  yield {
    text: `${task.name} misses the goal with trials of only ${formatValue(seconds, "s")}. Give its command about ${Math.ceil(1 / seconds)} times the work, so that a trial takes a second.`,
  };
}

function describeResolution(
  { task, name, noise, threshold, minThreshold }: Resolution,
  { budgetSeconds }: Plan,
): string {
  const subject = formatSeriesName(task, name);
  const budget = `a budget of ${formatDuration(budgetSeconds)}`;
  if (noise === undefined) return `${subject}: there are too few trials to say what threshold it can hold.`;
  if (minThreshold === undefined) return `${subject}: ${budget} resolves no threshold. Raise it.`;
  const outcome = minThreshold > threshold ? "does not hold" : "holds";
  return `${subject}: ${budget} resolves about ${formatPercent(minThreshold)}, so its threshold of ${formatPercent(threshold)} ${outcome}.`;
}
