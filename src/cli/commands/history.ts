import type { Command } from "commander";
import { analyzeHistory } from "../../commands/history/analysis.ts";
import { createStoredFiles, loadHistory } from "../../commands/history/archive.ts";
import { backdateRecordedRuns } from "../../commands/history/commit-order.ts";
import { importNightlyRuns } from "../../commands/history/import.ts";
import { createNightlyEntry } from "../../commands/history/nightly-entry.ts";
import { getRepositoryUrl, type Project } from "../../commands/history/project.ts";
import { publishHistory } from "../../commands/history/publish.ts";
import type { History } from "../../commands/history/series.ts";
import { exportCsv } from "../../commands/history/series-csv.ts";
import { matchesMetric } from "../../config/metric-rules.ts";
import type { GitHub } from "../../github/client.ts";
import { NightlyIssues } from "../../github/nightly-issues.ts";
import { renderDashboard } from "../../report/html/dashboard.ts";
import { readResult } from "../../result/file.ts";
import { UserError } from "../../util/errors.ts";
import { formatCount } from "../../util/format.ts";
import { readTextFile } from "../../util/text-files.ts";
import { writeWholeFile } from "../../util/write.ts";
import { addStoreOptions, openProjectFromFlags, printHistory, type StoreFlags } from "../history.ts";

export function registerCommand(program: Command): void {
  const history = program
    .command("history")
    .description("read, add to and publish the history of nightly runs");
  const addCommand = (usage: string, description: string): Command =>
    addStoreOptions(history.command(usage).description(description)).option(
      "--config <file>",
      "the config (default: noisegate.yml at the repository's root)",
    );

  addCommand("report", "print the open alerts and the recent changes").action(async (flags: StoreFlags) => {
    printHistory(analyzeHistory(await loadNonEmptyHistory(await openProjectFromFlags(flags))));
  });

  addCommand("dashboard <file>", "write the dashboard, as one HTML file").action(
    async (file: string, flags: StoreFlags) => {
      const project = await openProjectFromFlags(flags);
      await writeWholeFile(
        file,
        renderDashboard(analyzeHistory(await loadNonEmptyHistory(project)), await getRepositoryUrl(project)),
      );
    },
  );

  addCommand("export [file]", "write every point as CSV (default: to standard output)").action(
    async (file = "-", flags: StoreFlags) => {
      const csv = exportCsv(await loadNonEmptyHistory(await openProjectFromFlags(flags)));
      if (file === "-") process.stdout.write(csv);
      else await writeWholeFile(file, csv);
    },
  );

  addCommand("record <results...>", "add results that `run --json` wrote, each as a nightly run").action(
    async (paths: string[], flags: StoreFlags) => {
      const results = await Promise.all(paths.map(readResult));
      const { store, cwd } = await openProjectFromFlags(flags);
      const nightlyRuns = await backdateRecordedRuns(
        results.map((result) => createNightlyEntry(result)),
        cwd,
      );
      await store.add(
        nightlyRuns.flatMap((nightlyRun, index) => createStoredFiles(nightlyRun, results[index])),
      );
      console.log(`Recorded ${formatCount(results.length, "run")}.`);
    },
  );

  addCommand("import <file>", "add the runs in github-action-benchmark's data.js").action(
    async (file: string, flags: StoreFlags) => {
      const project = await openProjectFromFlags(flags);
      const nightlyRuns = await importNightlyRuns(await readTextFile(file), file, project);
      await project.store.add(nightlyRuns.flatMap((nightlyRun) => createStoredFiles(nightlyRun)));
      console.log(`Imported ${formatCount(nightlyRuns.length, "run")}.`);
    },
  );

  addCommand(
    "accept <metrics...>",
    "accept the current level of these metrics (task/metric, or a glob), so that they stop alerting",
  )
    .requiredOption("--reason <text>", "why the change is intended")
    .action(acceptMetrics);

  addCommand("publish", "add an outbox to the history, and update the GitHub issues")
    .option("--outbox <directory>", "the directory that `nightly --outbox` wrote")
    .option("--issues <owner/repo>", "keep an issue for each alert there, with the token in GITHUB_TOKEN")
    .action(async (flags: StoreFlags & { outbox?: string; issues?: string }) => {
      const github = flags.issues === undefined ? undefined : await connectToGitHub(flags.issues);
      const project = await openProjectFromFlags(flags);
      const issues = github && new NightlyIssues(github, project.location);
      printHistory(await publishHistory(project, { outbox: flags.outbox, issues }));
    });
}

/** Rejects an empty history, so that a misnamed store is not reported as having no alerts. */
async function loadNonEmptyHistory({ store, location, history: { renames } }: Project): Promise<History> {
  const history = await loadHistory(store, renames);
  if (history.nights.length + history.excluded.length > 0) return history;
  throw new UserError(
    `There is no history in ${location}. Check its name, or run \`noisegate nightly\` first.`,
  );
}

async function acceptMetrics(
  globs: readonly string[],
  flags: StoreFlags & { reason: string },
): Promise<void> {
  const project = await openProjectFromFlags(flags);
  const { series, missingMetrics } = await loadNonEmptyHistory(project);
  const ids = [...new Set([...series.map(({ id }) => id), ...missingMetrics.keys()])];
  const unmatchedGlob = globs.find((glob) => !ids.some((id) => matchesMetric(glob, id)));
  if (unmatchedGlob !== undefined)
    throw new UserError(`No metric in the history is named "${unmatchedGlob}". Write it as task/metric.`);
  const metrics = ids.filter((id) => globs.some((glob) => matchesMetric(glob, id)));
  await project.store.add(
    createStoredFiles({ kind: "acceptance", time: new Date().toISOString(), metrics, reason: flags.reason }),
  );
  console.log(`Accepted the current level of ${formatCount(metrics.length, "metric")}.`);
}

async function connectToGitHub(repository: string): Promise<GitHub> {
  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(repository) ?? [];
  const { GITHUB_TOKEN: token, GITHUB_API_URL: apiUrl = "https://api.github.com" } = process.env;
  if (!owner || !repo || !token)
    throw new UserError("--issues needs a repository, as owner/repo, and a token in GITHUB_TOKEN.");
  return (await import("../../github/client.ts")).connectGitHubClient({ token, apiUrl, owner, repo });
}
