import { readOutput } from "../../formats/index.ts";
import { mergeOutputs } from "../../formats/outputs.ts";
import { nameByParameters } from "../../formats/parameters.ts";
import type { Reading } from "../../formats/reader.ts";
import { createSampler, DirectionError } from "../../formats/samples.ts";
import { isBenchmarkTaskName } from "../../result/benchmark-task.ts";
import { parseResult, readResult } from "../../result/file.ts";
import type { Side } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { formatSourceName, readTextFile } from "../../util/text-files.ts";
import { resolveLimit, resolveMetricSettings } from "../../verdict/rules.ts";
import type { UnpairedMetric } from "../../verdict/unpaired/judge.ts";
import type { Input } from "./inputs.ts";
import { createPolicy, type PolicyOptions, type TaskPolicy } from "./policy.ts";
import { getPatchReadings, isSavedResult, isSavedResultFile } from "./saved-result.ts";

interface TaskSamples {
  readonly policy: TaskPolicy;
  readonly sample: ReturnType<typeof createSampler>;
  readonly metrics: Map<string, UnpairedMetric>;
}

/** One side's readings of one task. */
interface Batch {
  readonly side: Side;
  readonly task: string;
  readonly readings: readonly Reading[];
  /** The name of its files, for error messages. */
  readonly source: string;
}

function nameByWorkload(readings: Reading[], workload: number | undefined): Reading[] {
  if (workload === undefined) return readings;
  return readings.map((reading) => ({ ...reading, parameters: { ...reading.parameters, file: workload } }));
}

/** Collects samples one side at a time, so that only one side's readings are in memory. */
export class Collector {
  /** Metrics with no known direction, which do not gate. */
  readonly omittedReadings: Reading[] = [];
  /** Whether a tool's output gave one metric several samples, which may all come from one process. */
  hasRepeats = false;
  private readonly tasks = new Map<string, TaskSamples>();
  /** By task. These are deferred until both sides are read, since only runs with equal parameters are compared. */
  private readonly withParameters = new Map<string, Batch[]>();
  private readonly getPolicy: (task: string) => TaskPolicy;
  private readonly selectedTask: string | undefined;

  constructor(options: PolicyOptions) {
    this.getPolicy = createPolicy(options);
    this.selectedTask = options.task;
  }

  async add(side: Side, inputs: readonly Input[]): Promise<void> {
    const files = new Map<string, Reading[][]>();
    for (const input of inputs) {
      for (const [task, readings] of await this.readInput(input)) {
        if (
          this.selectedTask !== undefined &&
          task !== this.selectedTask &&
          !isBenchmarkTaskName(task, this.selectedTask)
        )
          continue;
        files.set(task, [...(files.get(task) ?? []), nameByWorkload(readings, input.workload)]);
      }
    }
    const source = inputs.length === 1 ? formatSourceName(inputs[0]?.path ?? "") : `The ${side}'s files`;
    for (const [task, lists] of files) {
      const batch = { side, task, source, readings: mergeOutputs(lists) };
      if (batch.readings.some(({ parameters }) => parameters)) {
        this.withParameters.set(task, [...(this.withParameters.get(task) ?? []), batch]);
      } else this.addBatch(batch);
    }
  }

  /** Each task's metrics, once both sides are added. */
  getCollectedTasks(): UnpairedMetric[][] {
    for (const batches of this.withParameters.values()) {
      const all = batches.flatMap(({ readings }) => readings);
      for (const batch of batches)
        this.addBatch({ ...batch, readings: nameByParameters(batch.readings, all) });
    }
    return Array.from(this.tasks.values(), ({ metrics }) => [...metrics.values()]);
  }

  async readInput({ path, group }: Input): Promise<Iterable<[string, Reading[]]>> {
    if (await isSavedResultFile(path)) return getPatchReadings(await readResult(path), path);
    const text = await readTextFile(path);
    const source = formatSourceName(path);
    if (isSavedResult(text)) return getPatchReadings(await parseResult(text, source), source);
    const task = group || (this.selectedTask ?? "");
    const { format, pattern } = this.getPolicy(task);
    const readings = readOutput(text, { format, pattern, source });
    const names = new Set<string>();
    this.hasRepeats ||= nameByParameters(readings).some(({ name }) => names.size === names.add(name).size);
    return [[task, readings]];
  }

  private addBatch({ side, task, readings, source }: Batch): void {
    try {
      this.addReadings(side, task, readings);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const flags = error instanceof DirectionError ? " Or name it with --higher or --lower." : "";
      throw new UserError(`${source}: ${error.message}${flags}`);
    }
  }

  private addReadings(side: Side, task: string, readings: readonly Reading[]): void {
    const { policy, sample, metrics } = this.getTaskSamples(task);
    for (const reported of sample(readings)) {
      const { name, unit, role, repeats = [reported.value] } = reported;
      let metric = metrics.get(name);
      if (!metric) {
        metric = {
          task,
          name,
          unit,
          role,
          settings: resolveMetricSettings(reported, policy, side === "base" ? reported.value : undefined),
          limit: resolveLimit(reported, policy.rules),
          samples: { base: [], patch: [] },
        };
        metrics.set(name, metric);
      }
      metric.samples[side] = repeats;
    }
  }

  private getTaskSamples(task: string): TaskSamples {
    let samples = this.tasks.get(task);
    if (!samples) {
      const policy = this.getPolicy(task);
      const sample = createSampler(policy.rules, (reading) => this.omittedReadings.push(reading));
      samples = { policy, sample, metrics: new Map() };
      this.tasks.set(task, samples);
    }
    return samples;
  }
}
