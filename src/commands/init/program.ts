import type { Proposal } from "./kind.ts";

/** The keys of the native format, in any language's quoting. */
const PRINTS_METRICS = ["name", "value", "unit"].map(
  (key) => new RegExp(String.raw`[{,]\s*\\?["']?${key}\\?["']?\s*[:,}]`),
);
const CLOCK = String.raw`(?:\bnow|hrtime|bigint|\btime|perf_counter|monotonic|\bclock|elapsed)(?:_ns)?\(`;
const RUNS_FOR_FIXED_DURATION = new RegExp(
  String.raw`\b(?:while|for)\b[^{\n]*${CLOCK}[^{\n]*[<>]|\b(?:while|for)\b[^{\n]*[<>][^{\n;]*${CLOCK}|` +
    String.raw`\b(?:tinybench|mitata|benny|bench-node|autocannon|pyperf|autorange|nanobench|Catch2|divan|iai\w*)\b`,
);

export const TIMED =
  "Noisegate times this command, so it must do a fixed amount of work. If it prints its own figures, add a `format`.";

/** Proposes a task for a standalone benchmark program, from heuristics on its `source`. */
export function proposeProgram(name: string, run: string, source: string): Pick<Proposal, "tasks" | "notes"> {
  if (PRINTS_METRICS.every((sign) => sign.test(source)))
    return { tasks: [{ name, definition: { run, format: "auto" } }] };
  // Such a program runs for a fixed duration however slow the code is, so timing it would pass any patch.
  if (RUNS_FOR_FIXED_DURATION.test(source)) {
    const note = `\`${run}\` seems to run for a set time, so timing it would show nothing. Add it as a task with a \`format\`, or have it print [{"name": "parse", "value": 1200, "unit": "ops/s"}].`;
    return { tasks: [], notes: [note] };
  }
  return { tasks: [{ name, definition: { run }, comment: TIMED }] };
}

export function combineProposals(
  build: readonly string[],
  parts: readonly Pick<Proposal, "tasks" | "notes">[],
): Proposal {
  return {
    build,
    tasks: parts.flatMap(({ tasks }) => tasks),
    notes: parts.flatMap(({ notes = [] }) => notes),
  };
}
