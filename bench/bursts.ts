import { dirname } from "node:path";
import fCdf from "@stdlib/stats-base-dists-f-cdf";
import type { Round } from "../src/result/log.ts";
import type { Result } from "../src/result/result.ts";
import { computeMean, computeSum } from "../src/stats/summary.ts";
import { formatChange } from "../src/util/format.ts";
import { getRoundSeconds } from "../src/verdict/paired/task-accumulator.ts";
import { createNetwork } from "../tests/support/network.ts";
import { type ExampleOptions, runExample } from "./example-project.ts";
import { buildFirstRelease } from "./go-project.ts";
import { installTools, printTable } from "./project.ts";

/** Multiplies every budget. */
const BUDGET_SCALE = Number(process.env.BURSTS_BUDGET_SCALE ?? 1);
const CROSSCHECK_INTERVAL = 12;
const REPLICA_SET = ["--task", "replica-set[THREADS=8]"];
/** Keeps a run going until its budget ends, and lets its last round finish. */
const UNTIL_BUDGET = { minRounds: 10_000, inconclusive: "pass" };

/** `BURSTS_PARTS` selects some of these, separated by commas. */
const PARTS: Readonly<Record<string, () => Promise<void>>> = {
  redis: () => compareReleases("redis", [], ["SET", "GET"], 75),
  postgres: () => compareReleases("postgres", ["--task", "pgbench[CLIENTS=8]"], ["throughput"], 100),
  mongodb: () => compareReleases("mongodb", REPLICA_SET, ["insert", "index build", "mixed"], 200),
  fsync: () =>
    compareModes("An fsync after every write", {
      "redis.conf": ["appendonly no", "appendonly yes\nappendfsync always"],
    }),
  background: () => compareModes("A busy background thread", { "redis.conf": [/$/, "# busy\n"] }),
  // Every tenth read and every tenth update is sent twice, and counted once.
  planted: () =>
    gateReplicaSet("10% more work in `mixed`", {
      config: { workloads: [] },
      task: { metrics: { "*": { gates: false }, mixed: { gates: true } } },
      patch: {
        "workload/workload.mjs": [
          "async #readOrUpdate(operationIndex) {",
          `async #readOrUpdate(operationIndex, isRepeat) {
            if (!isRepeat && operationIndex % 20 < 2) await this.#readOrUpdate(operationIndex + 1002, true);`,
        ],
      },
    }),
  unchanged: () => gateReplicaSet("Unchanged code", {}),
};

/** Measures `bursts` on the database examples. The parts `planted` and `unchanged` require root. */
export async function main(): Promise<void> {
  const names = process.env.BURSTS_PARTS?.split(",") ?? Object.keys(PARTS);
  const unknown = names.filter((name) => !Object.hasOwn(PARTS, name));
  if (unknown.length > 0)
    throw new Error(`BURSTS_PARTS has ${unknown.join(", ")}. Choose from ${Object.keys(PARTS).join(", ")}.`);
  for (const group of ["tools", "clusters"]) installTools(group);
  for (const name of names) await PARTS[name]?.();
}

/** The time for a given interval width is proportional to the variance of a round's log ratio, times its seconds. */
async function compareReleases(
  example: string,
  flags: string[],
  metrics: string[],
  budgetSeconds: number,
): Promise<void> {
  const options = { config: UNTIL_BUDGET, flags: [...flags, ...createBudgetFlags(budgetSeconds)] };
  const first = await runExample(example, { ...options, release: dirname(dirname(buildFirstRelease())) });
  const current = await runExample(example, options);
  for (const note of current.result.notes) console.log(note);
  const rows = metrics.map((metric) => {
    const [before, after] = [summarizeMetric(first.result, metric), summarizeMetric(current.result, metric)];
    const gain = (before.variance * before.seconds) / (after.variance * after.seconds);
    const cells = [before, after].map(
      ({ variance, seconds, roundCount }) =>
        `${(100 * Math.sqrt(variance)).toFixed(1)}% at ${seconds.toFixed(1)} s (${roundCount} rounds)`,
    );
    const pValue = 1 - fCdf(gain / 4, before.roundCount - 1, after.roundCount - 1);
    return [`${example}: ${metric}`, ...cells, after.mode, `${gain.toFixed(1)}x`, pValue.toFixed(2)];
  });
  printTable(
    ["Metric", "0.1.0: deviation of a round", "Now", "Mode", "Less time", "p of a gain under 4x"],
    rows,
  );
}

async function compareModes(title: string, patch: ExampleOptions["patch"]): Promise<void> {
  const runMode = async (mode: string): Promise<Result> => {
    const { result } = await runExample("redis", {
      config: UNTIL_BUDGET,
      task: { mode, bursts: 4 },
      base: {
        "noisegate.yml": [
          "run: exec redis-server",
          "run: if grep -q busy redis.conf; then sha256sum /dev/zero & fi; exec redis-server",
        ],
      },
      patch,
      flags: createBudgetFlags(70),
    });
    return result;
  };
  const results = [await runMode("serial"), await runMode("auto")] as const;
  const rows = ["SET", "GET"].map((metric) => {
    const [serial, bursts] = [
      summarizeMetric(results[0], metric),
      summarizeMetric(results[1], metric, "bursts"),
    ];
    const cells = [serial, bursts].map(
      ({ mean, variance, roundCount }) =>
        `${formatChange(Math.expm1(mean))} (standard error ${(100 * Math.sqrt(variance / roundCount)).toFixed(1)}%, ${roundCount} rounds)`,
    );
    const difference = formatChange(Math.expm1(bursts.mean) / Math.expm1(serial.mean) - 1);
    return [metric, ...cells, difference, summarizeMetric(results[1], metric).mode];
  });
  printTable([title, "Serial rounds", "Burst rounds", "Difference, of its size", "Final mode"], rows);
}

async function gateReplicaSet(title: string, options: Omit<ExampleOptions, "flags">): Promise<void> {
  const network = await createNetwork(4);
  try {
    const inventory = network.inventory({ driver: network.hosts[0], nodes: network.hosts.slice(1) });
    const flags = [...REPLICA_SET, "--inventory", inventory, ...createBudgetFlags(570)];
    const { result, seconds } = await runExample("mongodb", {
      ...options,
      config: { ...options.config, threshold: "10%" },
      flags,
    });
    const rows = result.metrics
      .filter(({ gates }) => gates)
      .map(({ name, verdict, rounds, change }) => [
        name,
        verdict,
        `${rounds}, ${summarizeMetric(result, name).mode}`,
        [change?.estimate, change?.low, change?.high]
          .map((value) => (typeof value === "number" ? formatChange(value) : "none"))
          .join(", "),
      ]);
    printTable(
      [`${title}: ${result.verdict} in ${seconds.toFixed(0)} s`, "Verdict", "Rounds", "Change, low, high"],
      rows,
    );
  } finally {
    await network.close();
  }
}

function createBudgetFlags(seconds: number): string[] {
  return ["--budget", `${Math.ceil(seconds * BUDGET_SCALE)}s`];
}

interface MetricSummary {
  readonly mode: string;
  readonly roundCount: number;
  /** Of the rounds' log ratios. */
  readonly mean: number;
  readonly variance: number;
  /** Of one round, with its part of a cross-check round. */
  readonly seconds: number;
}

/** Uses every measured round of `requestedMode`, discarded ones included. Default: the mode of the last. */
function summarizeMetric({ rounds }: Result, metric: string, requestedMode?: Round["mode"]): MetricSummary {
  const measured = rounds.filter(({ kind }) => kind === "measure");
  const mode = requestedMode ?? measured.at(-1)?.mode ?? "none";
  const selected = measured.filter((round) => round.mode === mode);
  if (selected.length === 0)
    throw new Error(`No ${requestedMode ?? "measured"} round fitted the budget. Raise BURSTS_BUDGET_SCALE.`);
  const getValue = ({ trials }: Round, side: string): number =>
    trials.find((trial) => trial.side === side)?.samples.find(({ name }) => name === metric)?.value ??
    Number.NaN;
  const logRatios = selected.map((round) => Math.log(getValue(round, "patch") / getValue(round, "base")));
  const mean = computeMean(logRatios);
  const crosschecks = rounds.filter(({ kind }) => kind === "crosscheck").map(getRoundSeconds);
  const crosscheckSeconds = crosschecks.length > 0 ? computeMean(crosschecks) / CROSSCHECK_INTERVAL : 0;
  return {
    mode,
    roundCount: selected.length,
    mean,
    variance: computeSum(logRatios.map((value) => (value - mean) ** 2)) / (logRatios.length - 1),
    seconds: computeMean(selected.map(getRoundSeconds)) + crosscheckSeconds,
  };
}
