import { createLogUpdate } from "log-update";
import { escapeTerminalText } from "./escape.ts";
import { formatCount, formatDuration } from "./format.ts";

export interface RoundProgress {
  readonly task: string;
  readonly rounds: number;
  /** How many gating metrics have no verdict yet. */
  readonly undecided: number;
  /** The elapsed budget, in seconds. */
  readonly elapsed: number;
  /** The state of the whole run. A harness's benchmarks each count as a task. */
  readonly overall?: {
    readonly decidedCount: number;
    readonly taskCount: number;
    readonly remainingSeconds: number;
  };
}

export interface Progress {
  /** Reports the start of a step, such as a build. */
  step(text: string): void;
  update(progress: RoundProgress): void;
  note(text: string): void;
  /** Clears the progress line before the report is printed. */
  done(): void;
}

type Stream = NodeJS.WritableStream & { readonly isTTY?: boolean };

const TTY_INTERVAL_SECONDS = 0.1;
const LOG_INTERVAL_SECONDS = 15;

/**
 * Renders only when called, which is between trials. A timer-driven spinner would disturb the measurement.
 */
export function createProgress(stream: Stream): Progress {
  const live =
    stream.isTTY && process.env.TERM !== "dumb" ? createLogUpdate(stream, { showCursor: true }) : undefined;
  let renderedAt = Number.NEGATIVE_INFINITY;
  const printLine = (text: string): void => {
    live?.clear();
    stream.write(`${escapeTerminalText(text)}\n`);
  };
  return {
    step: printLine,
    note: (text) => printLine(`Note: ${text}`),
    update({ task, rounds, undecided, elapsed, overall }) {
      const isDue = elapsed - renderedAt >= (live ? TTY_INTERVAL_SECONDS : LOG_INTERVAL_SECONDS);
      const decided = rounds > 0 && undecided === 0;
      if (!isDue && !decided) return;
      renderedAt = elapsed;
      const state = decided ? "decided" : `${formatCount(undecided, "metric")} undecided`;
      const summary = overall
        ? ` (${overall.decidedCount} of ${formatCount(overall.taskCount, "benchmark")} decided, at most ${formatDuration(overall.remainingSeconds)} left)`
        : "";
      const line = `[${formatDuration(elapsed)}] ${task}: ${rounds === 0 ? "warming up" : `${formatCount(rounds, "round")}, ${state}`}${summary}`;
      if (live) live(escapeTerminalText(line));
      else printLine(line);
    },
    done: () => live?.clear(),
  };
}
