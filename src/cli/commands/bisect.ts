import type { Command } from "commander";
import { type Bisection, bisectCommits } from "../../commands/history/bisect.ts";
import { listCommitRange } from "../../commands/history/commit-range.ts";
import { createMeasurer } from "../../commands/history/measurer.ts";
import { renderBisection } from "../../report/bisect.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { abbreviateCommit, formatCount } from "../../util/format.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";
import { addMeasuringOptions, createSessionOptions, type MeasuringFlags } from "../measuring.ts";

interface Flags extends MeasuringFlags {
  readonly metric?: string;
  readonly json?: string;
}

const OUTCOME_EXIT_CODES: Readonly<Record<Bisection["outcome"], number>> = {
  none: EXIT_CODES.pass,
  commit: EXIT_CODES.regression,
  range: EXIT_CODES.inconclusive,
  inconclusive: EXIT_CODES.inconclusive,
};

export function registerCommand(program: Command): void {
  const command = program
    .command("bisect")
    .description("find the commit that made it slower")
    .argument("<good>", "a commit that is fast")
    .argument("[bad]", "a later commit that is slow", "HEAD")
    .option("--metric <name>", "follow only this metric; may be a glob (default: all that regressed)")
    .option(...JSON_OPTION);
  addMeasuringOptions(command).action(async (good: string, bad: string, flags: Flags) => {
    const session = createSessionOptions(flags);
    const subjects = await listCommitRange(process.cwd(), good, bad);
    const bisection = await bisectCommits({
      commits: [...subjects.keys()],
      metric: flags.metric,
      measure: createMeasurer(session),
      signal: session.signal,
      onStep: ({ commit, verdict }, remainingCount) =>
        session.progress?.step(
          `${abbreviateCommit(commit)} is ${verdict}: ${formatCount(remainingCount, "commit")} left`,
        ),
    });
    process.exitCode = OUTCOME_EXIT_CODES[bisection.outcome];
    await emitHostReport(bisection, renderBisection(bisection, subjects), flags.json);
  });
}
