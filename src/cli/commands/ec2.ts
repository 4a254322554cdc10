import type { Command } from "commander";
import { readConfigs } from "../../ec2/configs.ts";
import { DEFAULT_STACK } from "../../ec2/names.ts";
import { renderClusterList, renderSetupChecks } from "../../ec2/render.ts";
import { type ClusterRequest, clusterRequests } from "../../ec2/requests.ts";
import type { Runners } from "../../github/runners.ts";
import { describeCost } from "../../result/describe-cost.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { escapeTerminalText } from "../../util/escape.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";
import {
  addMeasuringOptions,
  createInterruptSignal,
  createSessionOptions,
  type MeasuringFlags,
} from "../measuring.ts";
import { addReportOptions, emitReports, type ReportOptions } from "../reports.ts";

interface StackFlags {
  stack: string;
  region?: string;
  runners?: string;
  json?: string;
}

interface ClusterFlags extends StackFlags {
  config?: string;
  cluster?: string[];
}

const SSH_FROM = [
  "--ssh-from <range>",
  "who may reach the nodes by SSH (default: this machine's public address)",
] as const;

const RUNNERS = ["--runners <repository>", "the OWNER/NAME whose GitHub runners the drivers are"] as const;

export function registerCommand(program: Command): void {
  const ec2 = program.command("ec2").description("start, list and stop tuned clusters on EC2");
  const addSubcommand = (name: string, description: string): Command =>
    ec2
      .command(name)
      .description(description)
      .option("--stack <name>", "the stack's name", DEFAULT_STACK)
      .option("--region <region>", "the stack's region (default: as for the AWS CLI)");
  const addClusterOptions = (command: Command): Command =>
    command
      .option("--config <file>", "the config (default: noisegate.yml at the repository's root)")
      .option("--cluster <names...>", "these clusters of the config (default: those that its tasks use)")
      .option(...JSON_OPTION);

  const run = addSubcommand("run", "Measure the work tree on a new cluster, then stop it");
  addReportOptions(addMeasuringOptions(run))
    .option("--base <ref>", "what to compare with (default: the merge base with the default branch)")
    .option(...SSH_FROM)
    .action(runOnCluster);
  addClusterOptions(addSubcommand("start", "Start clusters, and write an inventory for each"))
    .option("--run <name>", "a name to stop them by (default: a new one)")
    .option("--output <directory>", "where the inventories and keys go (default: a new temporary directory)")
    .option(...SSH_FROM)
    .option(...RUNNERS)
    .action(startClusters);
  addSubcommand("stop", "Delete all resources of a run")
    .requiredOption("--run <name>", "the run, as `ec2 start` or `ec2 list` names it")
    .option(...RUNNERS)
    .option(...JSON_OPTION)
    .action(stopRun);
  addSubcommand("list", "Show live clusters, and queued runs")
    .option(...JSON_OPTION)
    .action(printClusters);
  addClusterOptions(
    addSubcommand("check", "Check the stack, image, quotas and permissions without launching instances"),
  )
    .option(...RUNNERS)
    .action(checkSetup);
}

/** The AWS clients are large, so they are imported lazily. */
async function connectCloud({ stack, region, runners }: StackFlags) {
  const ec2 = await import("../../ec2/index.ts");
  return { ec2, cloud: { aws: ec2.connectAws({ region }), stack, runners: await connectRunners(runners) } };
}

async function connectRunners(repository: string | undefined): Promise<Runners | undefined> {
  if (repository === undefined) return undefined;
  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(repository) ?? [];
  const { NOISEGATE_RUNNER_TOKEN: token, GITHUB_API_URL: apiUrl = "https://api.github.com" } = process.env;
  if (!owner || !repo || !token) {
    throw new UserError(
      "--runners takes OWNER/NAME, with a token for its runners in NOISEGATE_RUNNER_TOKEN.",
    );
  }
  const [client, runners] = await Promise.all([
    import("../../github/client.ts"),
    import("../../github/runners.ts"),
  ]);
  const github = client.connectGitHubClient({ token, apiUrl, owner, repo, onWait: printStep });
  return new runners.Runners(async () => github);
}

function printStep(text: string): void {
  console.error(escapeTerminalText(text));
}

async function runOnCluster(
  flags: StackFlags & MeasuringFlags & ReportOptions & { base?: string; sshFrom?: string },
): Promise<void> {
  if (flags.inventory)
    throw new UserError("`ec2 run` makes its own inventory. To use yours, call `noisegate run`.");
  const { ec2, cloud } = await connectCloud(flags);
  const { base, sshFrom } = flags;
  await emitReports(await ec2.runOnEc2({ ...createSessionOptions(flags), ...cloud, base, sshFrom }), flags);
}

async function startClusters(
  flags: ClusterFlags & { run?: string; output?: string; sshFrom?: string },
): Promise<void> {
  const clusters = await readClusterRequests(flags);
  const { ec2, cloud } = await connectCloud(flags);
  const run = flags.run ?? ec2.newRunName();
  // A runner makes only outbound connections, so it needs no SSH ingress.
  const sshFrom = cloud.runners && !flags.sshFrom ? undefined : await ec2.sshRange(flags.sshFrom);
  const directory = await ec2.keyFolder(flags.output);
  printStep(`Run ${run}. Stop it with: ${ec2.stopCommand({ ...cloud, run }, flags.region)}`);
  const started = await ec2.start({
    ...cloud,
    run,
    clusters,
    sshFrom,
    signal: createInterruptSignal(),
    onStep: printStep,
  });
  const saved = await ec2.saveInventories(started.clusters, directory);
  const report = {
    run,
    deadline: started.deadline,
    clusters: saved.map(({ privateKey: _, ...rest }) => rest),
  };
  await emitHostReport(
    report,
    started.clusters.map(({ label }, index) => label ?? saved[index]?.inventory).join("\n"),
    flags.json,
  );
}

async function stopRun(flags: StackFlags & { run: string }): Promise<void> {
  const { ec2, cloud } = await connectCloud(flags);
  const cost = await ec2.stop({ ...cloud, run: flags.run, onStep: printStep });
  const text = cost ? `Stopped: ${describeCost(cost)}` : `EC2 lists no node of the run ${flags.run}.`;
  await emitHostReport({ cost }, text, flags.json);
}

async function printClusters(flags: StackFlags): Promise<void> {
  const { ec2, cloud } = await connectCloud(flags);
  const listing = await ec2.listClusters(cloud.aws, cloud.stack);
  await emitHostReport(listing, renderClusterList(listing), flags.json);
}

async function checkSetup(flags: ClusterFlags): Promise<void> {
  const clusters = await readClusterRequests(flags);
  const { ec2, cloud } = await connectCloud(flags);
  const findings = await ec2.checkSetUp({ ...cloud, clusters });
  await emitHostReport({ findings }, renderSetupChecks(findings), flags.json);
  if (findings.some(({ ok }) => !ok)) process.exitCode = EXIT_CODES.error;
}

async function readClusterRequests({ config, cluster }: ClusterFlags): Promise<ClusterRequest[]> {
  return clusterRequests(await readConfigs({ config }), { clusters: cluster });
}
