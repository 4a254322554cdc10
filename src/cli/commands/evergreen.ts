import type { Command } from "commander";
import { readExpansions } from "../../evergreen/expansions.ts";
import { selectMainlineBase } from "../../evergreen/mainline.ts";
import { postComment } from "../../evergreen/publish.ts";
import {
  buildSide,
  generateTasks,
  judgeShards,
  measureShard,
  runAllShards,
  type Step,
} from "../../evergreen/steps.ts";
import { createProgress } from "../../util/progress.ts";
import { createInterruptSignal } from "../measuring.ts";

const importAcceptance = () => import("../../evergreen/acceptance.ts");
const importHosts = () => import("../../evergreen/created-hosts.ts");
const importNightly = () => import("../../evergreen/nightly.ts");
const importStack = () => import("../../evergreen/stack.ts");

const STEPS: readonly (readonly [
  name: string,
  description: string,
  execute: (step: Step) => Promise<void>,
])[] = [
  ["run", "measure every shard in this task, and write the reports", runAllShards],
  ["select-base", "select the last gated commit as the base of a mainline commit", selectMainlineBase],
  ["generate", "write one task for each shard, and the gate", generateTasks],
  ["build", "build both sides into artifacts", buildSide],
  ["measure", "measure one shard", measureShard],
  ["gate", "compute the verdict from the shards' results, and write the reports", judgeShards],
  [
    "accept",
    "write the reports again if a maintainer's label accepts the result, with $GITHUB_TOKEN",
    async ({ expansions, signal }) =>
      console.log(
        await (await importAcceptance()).applyAcceptance(expansions, process.env.GITHUB_TOKEN ?? "", signal),
      ),
  ],
  [
    "comment",
    "post the result on the pull request, with $GITHUB_TOKEN",
    async ({ expansions, signal }) =>
      console.log(await postComment(expansions, process.env.GITHUB_TOKEN ?? "", signal)),
  ],
  [
    "request-hosts",
    "write the count and keys for host.create",
    async (step) => (await importHosts()).requestHosts(step),
  ],
  [
    "await-hosts",
    "convert the output of host.list to an inventory",
    async (step) => (await importHosts()).waitForHosts(step),
  ],
  [
    "start-cluster",
    "start a cluster from Noisegate's stack",
    async (step) => (await importStack()).startCluster(step),
  ],
  ["stop-cluster", "terminate this task's cluster", async (step) => (await importStack()).stopCluster(step)],
  [
    "fetch-history",
    "copy the history for the nightly step",
    async (step) => (await importNightly()).fetchHistory(step),
  ],
  [
    "nightly",
    "measure this commit for the history",
    async (step) => (await importNightly()).measureNightlyRun(step),
  ],
  [
    "history",
    "add the nightly run to the history, and report on it",
    async (step) => (await importNightly()).publishNightlyRun(step),
  ],
];

export function registerCommand(program: Command): void {
  const evergreen = program
    .command("evergreen")
    .description(
      "the steps behind the Evergreen plugin's functions, which read expansions from the environment",
    );
  for (const [name, description, execute] of STEPS) {
    evergreen
      .command(name)
      .description(description)
      .action(() =>
        execute({
          expansions: readExpansions(process.env),
          signal: createInterruptSignal(),
          progress: createProgress(process.stdout),
        }),
      );
  }
}
