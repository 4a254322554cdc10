import { relative } from "node:path";
import type { JobOutcome } from "../../agent/job.ts";
import type { FormatName } from "../../config/format-names.ts";
import { getMetricRules, resolveRuleSettings } from "../../config/metric-rules.ts";
import { combineLoads, type LoadResult } from "../../formats/combine-loads.ts";
import { mergeReportFiles } from "../../formats/outputs.ts";
import type { Reading } from "../../formats/reader.ts";
import { createSampler, formatOmittedMetricsNote } from "../../formats/samples.ts";
import { inferDirection } from "../../formats/units.ts";
import { RunFailure } from "../../result/failure.ts";
import type { Sample } from "../../result/log.ts";
import type { MetricRule } from "../../result/plan.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeMean, computeSum } from "../../stats/summary.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { truncateMiddle } from "../../util/format.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import { type Command, createCommandFailure } from "./command.ts";

/** A self-reporting command that never reaches this much memory is a script whose shell would dominate the figure. */
const MIN_REPORTED_MEMORY_BYTES = 16e6;
export const PEAK_MEMORY = "peak memory";

/** One node's load, after it has exited successfully. */
export interface FinishedLoad {
  readonly command: Command;
  readonly outcome: JobOutcome;
}

/** The results of one run of a load, one a node. */
export type BurstResult = readonly (LoadResult & { readonly outcome: JobOutcome })[];

export interface SampleReader {
  /** Reads the loads' reports. Call it before the next burst overwrites them. */
  readBurst(loads: readonly FinishedLoad[]): Promise<BurstResult>;
  /** Returns the samples of a trial. A trial without bursts has one `BurstResult`. */
  combineBursts(bursts: readonly BurstResult[]): Sample[];
}

/** Turns a trial's loads into its samples. One reader serves both sides, so that each metric keeps one unit. */
export function createSampleReader(
  task: MeasuredTask,
  policyRules: readonly MetricRule[],
  note?: (text: string) => void,
): SampleReader {
  const omitted: Reading[] = [];
  const sample = createSampler(policyRules, (reading) => omitted.push(reading));
  // A glob such as "*" is meant for the command's own metrics, and may have another unit or direction.
  const sampleMemory = createSampler(policyRules.filter(({ match }) => match === PEAK_MEMORY));
  const patchRules = getMetricRules(task);
  // A patch may give the direction of a metric that it adds. Only the policy may overrule a known one.
  const addDirection = (reading: Reading): Reading => ({
    ...reading,
    better:
      reading.better ?? inferDirection(reading.unit) ?? resolveRuleSettings(patchRules, reading.name).better,
  });
  const { format } = task;
  let firstSide: Side | undefined;
  let showsMemory = task.harness !== undefined;
  // With services, the command is a load generator, and only the services' memory is the product's.
  const createMemorySamples = (outcomes: readonly JobOutcome[], reported: readonly Sample[]): Sample[] => {
    const readings = createMemoryReadings(outcomes);
    showsMemory ||= readings.some(({ value }) => value >= MIN_REPORTED_MEMORY_BYTES);
    const isShown =
      showsMemory &&
      Object.keys(task.services).length === 0 &&
      reported.every(({ name }) => name !== PEAK_MEMORY);
    return isShown ? sampleMemory(readings) : [];
  };
  const readBurst = async (loads: readonly FinishedLoad[]): Promise<BurstResult> => {
    if (format === undefined)
      return loads.map(({ outcome }) => ({ outcome, seconds: outcome.seconds, samples: [] }));
    const byNode: BurstResult[number][] = [];
    for (const { command, outcome } of loads) {
      const { side } = command;
      let readings: Reading[] = [];
      try {
        readings = await readReportedMetrics(task, format, command);
        if (patchRules.length > 0) readings = readings.map(addDirection);
        byNode.push({ outcome, seconds: outcome.seconds, samples: sample(readings) });
        firstSide ??= side;
      } catch (error) {
        // Where the sides disagree on a unit or direction, the patch changed it, whichever ran first.
        if (firstSide === "patch" && side === "base" && canCreateSamples(readings, policyRules)) {
          throw new RunFailure(getErrorMessage(error), { side: "patch" });
        }
        throw await createCommandFailure(command, getErrorMessage(error));
      }
    }
    if (omitted.length > 0) note?.(formatOmittedMetricsNote(omitted.splice(0)));
    return byNode;
  };
  let hasNotedEstimates = false;
  const combineBursts = (bursts: readonly BurstResult[]): Sample[] => {
    const outcomes = bursts.map((loads) => loads.map(({ outcome }) => outcome));
    if (format === undefined) return sample(createTimingReadings(outcomes));
    const { samples, estimatedNames } = combineLoads(bursts);
    if (estimatedNames.length > 0 && !hasNotedEstimates) {
      hasNotedEstimates = true;
      note?.(formatEstimatedPercentilesNote(estimatedNames));
    }
    return [...samples, ...createMemorySamples(outcomes.flat(), samples)];
  };
  return { readBurst, combineBursts };
}

/** Whether `readings` are valid for a fresh sampler, which has no earlier units or directions. */
function canCreateSamples(readings: readonly Reading[], rules: readonly MetricRule[]): boolean {
  try {
    return createSampler(rules)(readings).length > 0;
  } catch {
    return false;
  }
}

function formatEstimatedPercentilesNote(names: readonly string[]): string {
  return `Estimated from each load's own percentiles, since the output has no histogram to merge: ${truncateMiddle(names.join(", "), 200)}. Each estimate lies between the loads' minimum and maximum, as the exact value does.`;
}

/** `bursts[i][j]` is burst `i` on node `j`. Times are totals divided by the number of bursts. */
function createTimingReadings(bursts: readonly (readonly JobOutcome[])[]): Reading[] {
  const wall = computeMean(bursts.map((nodes) => Math.max(...nodes.map(({ seconds }) => seconds))));
  const cpu = computeMean(bursts.map((nodes) => computeSum(nodes.map(({ cpuSeconds }) => cpuSeconds))));
  return [
    { name: "wall time", value: wall, unit: "s", better: "lower", role: "primary" },
    { name: "cpu time", value: cpu, unit: "s", better: "lower", role: "secondary" },
    ...createMemoryReadings(bursts.flat()),
  ];
}

function createMemoryReadings(outcomes: readonly JobOutcome[]): Reading[] {
  const value = Math.max(...outcomes.map(({ peakBytes }) => peakBytes));
  return value > 0 ? [{ name: PEAK_MEMORY, value, unit: "B", better: "lower", role: "secondary" }] : [];
}

async function readReportedMetrics(
  task: MeasuredTask,
  format: FormatName,
  { host, spec }: Command,
): Promise<Reading[]> {
  const { readOutput } = await import("../../formats/index.ts");
  const reports = await host.agent.readReports(spec.cwd, task.output ?? [spec.stdout ?? spec.log]);
  if (reports.length === 0) {
    throw new UserError(
      `The command wrote no ${task.output?.join(" or ")}. Check \`output\` against what it writes.`,
    );
  }
  if (!task.output && reports.every(({ text }) => !/\S/.test(text))) {
    throw new UserError(
      "Its standard output is empty, so nothing was measured. If it reports on standard error, add `2>&1`; if in a file, name that in `output`.",
    );
  }
  const files = reports.map(({ path, text }) => ({
    path,
    readings:
      task.benchmark?.readOutput?.(text) ??
      readOutput(text, {
        format,
        pattern: task.pattern,
        source: task.output ? relative(spec.cwd, path) : "Its output",
      }),
  }));
  return [...mergeReportFiles(files)];
}
