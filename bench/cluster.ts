import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { readProcessState } from "../src/agent/platform/linux/proc.ts";
import type { Round } from "../src/result/log.ts";
import { computeMedian, computeSum } from "../src/stats/summary.ts";
import { createNetwork, type TestNetwork } from "../tests/support/network.ts";
import { CLI, installTools, printTable } from "./project.ts";

const SIZES = [3, 15] as const;
const ROUNDS = { warm: 10, measured: 40 };
/**
 * The task does no work, so a trial's time is all overhead: starting, probing, checking and stopping the
 * service.
 */
const TASK = {
  cluster: "c",
  services: { idle: { on: "node", run: "echo up; exec sleep 600", ready: { log: "up" }, forbid: "down" } },
  run: ":",
};

/** Milliseconds per trial. */
interface Cost {
  readonly wall: number;
  /** The CPU time of the CLI, its agent and its ssh clients. */
  readonly driverCpu: number;
  /** The CPU time of one node's sshd, agent and shells. */
  readonly nodeCpu: number;
}

/** Measures Noisegate's overhead per trial on real SSH hosts in network namespaces. Requires root. */
export async function main(): Promise<void> {
  installTools("ssh");
  const network = await createNetwork(Math.max(...SIZES));
  try {
    const [few, many] = [await measureOverhead(network, SIZES[0]), await measureOverhead(network, SIZES[1])];
    const formatRow = (title: string, read: (cost: Cost) => number): string[] => [
      title,
      ...[few, many].map((cost) => `${read(cost).toFixed(1)} ms`),
      `${(read(many) / read(few)).toFixed(1)}x`,
    ];
    printTable(
      ["For one trial", ...SIZES.map((size) => `${size} nodes`), "Ratio"],
      [
        formatRow("Time, with all nodes on this machine's cores", ({ wall }) => wall),
        formatRow("CPU time of the driver", ({ driverCpu }) => driverCpu),
        formatRow("CPU time of each node", ({ nodeCpu }) => nodeCpu),
        formatRow("CPU time of the driver and one node", ({ driverCpu, nodeCpu }) => driverCpu + nodeCpu),
      ],
    );
  } finally {
    await network.close();
  }
}

async function measureOverhead(network: TestNetwork, size: number): Promise<Cost> {
  const directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  const cwd = join(directory, "project");
  execFileSync("git", ["init", "--quiet", cwd]);
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
  execFileSync("git", [...identity, "commit", "--quiet", "--allow-empty", "--message=Base"], { cwd });
  const config = { minRounds: 10_000, clusters: { c: { roles: { node: size } } }, tasks: { idle: TASK } };
  writeFileSync(join(cwd, "noisegate.yml"), stringify(config));
  const flags = ["--base", "HEAD", "--inventory", network.inventory(), "--logs", directory];
  const env = { ...process.env, NOISEGATE_CACHE: join(directory, "cache") };
  const run = spawn(process.execPath, [CLI, "run", ...flags], { cwd, env, stdio: "ignore" });
  const ended = once(run, "close");

  const journal = join(directory, "rounds.jsonl");
  const waitForRounds = async (
    count: number,
  ): Promise<{ starts: number[]; driver: number; nodes: number }> => {
    for (; run.exitCode === null; await sleep(100)) {
      const lines = existsSync(journal) ? readFileSync(journal, "utf8").split("\n").slice(1, -1) : [];
      if (lines.length < count) continue;
      return {
        driver: readTreeCpuSeconds(Number(run.pid)),
        nodes: computeSum(network.hosts.map(({ child }) => readTreeCpuSeconds(Number(child.pid)))),
        starts: lines.flatMap((line) => (JSON.parse(line) as Round).trials.map(({ start }) => start)),
      };
    }
    throw new Error(
      `The run ended early: ${JSON.parse(readFileSync(join(directory, "result.json"), "utf8")).error?.message}`,
    );
  };
  try {
    const first = await waitForRounds(ROUNDS.warm);
    const last = await waitForRounds(first.starts.length / 2 + ROUNDS.measured);
    const starts = last.starts.slice(first.starts.length - 2);
    const trials = starts.length - 2;
    // Measured from one round's start to the next, to include the analysis and the journal.
    const rounds = starts.slice(2).map((start, index) => start - Number(starts[index]));
    return {
      wall: (1000 * computeMedian(rounds)) / 2,
      driverCpu: (1000 * (last.driver - first.driver)) / trials,
      nodeCpu: (1000 * (last.nodes - first.nodes)) / trials / size,
    };
  } finally {
    run.kill("SIGINT");
    await ended;
    rmSync(directory, { recursive: true, force: true });
  }
}

function readTreeCpuSeconds(pid: number): number {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
    );
    return (
      (readProcessState(pid)?.cpuSeconds ?? 0) + computeSum(children.map(Number).map(readTreeCpuSeconds))
    );
  } catch {
    // The process has exited, and its CPU time is counted in its parent's.
    return 0;
  }
}
