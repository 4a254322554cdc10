import type { Metric } from "../../result/metric.ts";
import { formatValue } from "../../util/format.ts";
import { createClusterNotes } from "./clusters.ts";
import { createPlacementNotes } from "./layouts.ts";
import { createLoadBottleneckNotes } from "./load-bottleneck.ts";
import type { TaskAccumulator } from "./task-accumulator.ts";

/** Below this duration, process start-up is a large part of the measured time. */
const MIN_TRIAL_SECONDS = 0.01;

/** Creates the notes about a task as a whole. */
export function createTaskNotes(accumulator: TaskAccumulator, metrics: readonly Metric[]): string[] {
  const { task } = accumulator;
  if (task.presence === "removed") return [`The patch drops the gating task "${task.name}".`];
  const notes = [...createPlacementNotes(accumulator, metrics), ...createClusterNotes(metrics)];
  if (task.partial) {
    notes.push(
      `This shard measured "${task.name}" on one of ${task.clusterCount} clusters. \`noisegate gate\` gives the verdict of all of them.`,
    );
    return notes;
  }
  notes.push(...createLoadBottleneckNotes(accumulator));
  if (!task.timed) return notes;
  const wall = metrics.find(({ name }) => name === "wall time");
  const seconds = wall?.base ?? wall?.patch ?? Infinity;
  if (seconds < MIN_TRIAL_SECONDS) {
    notes.push(
      `A trial of "${task.name}" takes ${formatValue(seconds, "s")}, which is too short to measure well: starting a process ` +
        "is much of it, and dilutes a slowdown. Give it at least 100 ms of work.",
    );
  } else if (task.mode === "serial" && wall?.gates && wall.verdict === "inconclusive" && wall.needs) {
    notes.push(
      `"${task.name}" is a timed command, so \`mode: lockstep\` would fit. Both sides then meet the same noise, ` +
        "which takes far fewer rounds.",
    );
  }
  return notes;
}
