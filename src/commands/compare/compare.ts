import { formatOmittedMetricsNote } from "../../formats/samples.ts";
import { createResult } from "../../result/create-result.ts";
import type { Result } from "../../result/result.ts";
import { SIDES } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { getRunVerdict } from "../../verdict/rules.ts";
import { judgeUnpaired } from "../../verdict/unpaired/judge.ts";
import { Collector } from "./collect.ts";
import { findFiles, groupFiles } from "./inputs.ts";
import { separateNumberedFiles } from "./numbered-files.ts";
import { createUnknownTaskNotes, type PolicyOptions, requireRulesMatch } from "./policy.ts";

export interface CompareOptions extends PolicyOptions {
  /** Each a file, a directory, a glob, or `-` for standard input. */
  readonly base: string;
  readonly patch: string;
  /** The arguments of a command that reproduces it, for the report. */
  readonly command?: readonly string[] | undefined;
}

const UNPAIRED_NOTE =
  "Saved samples are unpaired and may not have been interleaved, so a change in the machine between the two sides " +
  "can look like a change in the code, or hide one. `noisegate run` rules this out.";
const SINGLE_PROCESS_NOTE =
  "Each repeat in a file counts as a sample. A harness's inner repeats may all come from one process and share its " +
  "memory layout, which makes the intervals too narrow. Take the samples from several processes.";

/** Compares saved results. Invalid input gives the verdict `error`. */
export async function compare(options: CompareOptions): Promise<Result> {
  const started = new Date();
  const outcome = await judgeFiles(options).catch((error: unknown): Outcome => {
    if (!(error instanceof UserError)) throw error;
    return { verdict: "error", metrics: [], notes: [], error: { message: error.message } };
  });
  return createResult({
    kind: "compare",
    startedAt: started,
    sides: { base: { label: options.base }, patch: { label: options.patch } },
    command: [...(options.command ?? ["noisegate", "compare", options.base, options.patch])],
    inconclusive: options.config?.inconclusive,
    ...outcome,
  });
}

type Outcome = Pick<Result, "verdict" | "metrics" | "notes" | "error">;

async function judgeFiles(options: CompareOptions): Promise<Outcome> {
  const collector = new Collector(options);
  const { inputs, notes: fileNotes } = await separateNumberedFiles(
    groupFiles({ base: await findFiles(options.base), patch: await findFiles(options.patch) }),
    async (input) =>
      [...(await collector.readInput(input))].flatMap(([task, readings]) =>
        // A saved result may report one name in several tasks, in different units.
        readings.map((reading) => ({ ...reading, name: `${task}/${reading.name}` })),
      ),
  );
  for (const side of SIDES) await collector.add(side, inputs[side]);
  const metrics = judgeUnpaired(collector.getCollectedTasks());
  if (metrics.length === 0) {
    const taskSuffix = options.task === undefined ? "" : ` of the task "${options.task}"`;
    throw new UserError(
      `Neither side has a metric${taskSuffix}. \`noisegate read FILE\` shows what a file holds.`,
    );
  }
  requireRulesMatch(options, metrics);
  const { hasRepeats, omittedReadings } = collector;
  const notes = [
    ...fileNotes,
    UNPAIRED_NOTE,
    ...(hasRepeats ? [SINGLE_PROCESS_NOTE] : []),
    ...createUnknownTaskNotes(options, metrics),
    ...(omittedReadings.length > 0 ? [formatOmittedMetricsNote(omittedReadings)] : []),
  ];
  return { verdict: getRunVerdict(metrics), metrics, notes };
}
