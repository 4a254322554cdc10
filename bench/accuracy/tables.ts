import { formatMarkdownTable } from "../../src/util/table.ts";
import { PEERS } from "./peers.ts";
import { measurePlacement, PLACEMENTS } from "./placement.ts";
import {
  averageRates,
  findMatchingSizes,
  type Match,
  measureRatesByTrace,
  measureRatesWithMetrics,
  type Rates,
  runNoisegate,
  type Sampling,
} from "./rates.ts";
import { THRESHOLD } from "./replay.ts";
import { measureSituation, SITUATIONS } from "./situations.ts";
import type { Trace } from "./traces.ts";

const SLOWDOWNS = [0, 0.02, THRESHOLD, 0.1];

export async function formatRulesTable(traces: readonly Trace[], sampling: Sampling): Promise<string> {
  const rows: string[][] = [];
  for (const [name, rule] of Object.entries({ Noisegate: runNoisegate, ...PEERS })) {
    for (const slowdown of SLOWDOWNS) {
      const rates = averageRates(await measureRatesByTrace(rule, traces, slowdown, sampling));
      rows.push([slowdown === 0 ? name : "", ...formatRateCells(slowdown, rates)]);
    }
  }
  return formatTable(["Rule", ...COLUMNS], rows);
}

export async function formatSeriesTable(traces: readonly Trace[], sampling: Sampling): Promise<string> {
  const unchanged = await measureRatesByTrace(runNoisegate, traces, 0, sampling);
  const slowed = await measureRatesByTrace(runNoisegate, traces, THRESHOLD, sampling);
  const rows = traces.flatMap(({ name }, index) => [
    [name, ...formatRateCells(0, unchanged[index] as Rates)],
    ["", ...formatRateCells(THRESHOLD, slowed[index] as Rates)],
  ]);
  return formatTable(["Series", ...COLUMNS], rows);
}

/** Uses generated values, and so ignores the traces. */
export async function formatSituationsTable(_traces: readonly Trace[], sampling: Sampling): Promise<string> {
  const rows: string[][] = [];
  for (const [name, situation] of Object.entries(SITUATIONS)) {
    const changed = await measureSituation(situation, true, sampling);
    const unchanged = await measureSituation(situation, false, sampling);
    rows.push([
      name,
      formatPercent(changed.pass),
      formatPercent(changed.regression),
      changed.trials.toFixed(1),
      formatPercent(unchanged.regression),
      formatPercent(unchanged.inconclusive),
      unchanged.trials.toFixed(1),
    ]);
  }
  const unchangedColumns = ["Unchanged: false alarms", "Undecided", "Mean trials"];
  return formatTable(["Situation", "Wrong passes", "Caught", "Mean trials", ...unchangedColumns], rows);
}

/** Uses generated values, and so ignores the traces. */
export async function formatPlacementTable(_traces: readonly Trace[], sampling: Sampling): Promise<string> {
  const rows: string[][] = [];
  for (const [name, placement] of Object.entries(PLACEMENTS)) {
    for (const isRandomized of [false, true]) {
      for (const slowdown of [0, THRESHOLD, 0.1]) {
        const rates = await measurePlacement(placement, { slowdown, isRandomized }, sampling);
        const title = `${name} (${isRandomized ? "re-randomized" : "fixed"})`;
        rows.push([slowdown === 0 ? title : "", ...formatRateCells(slowdown, rates)]);
      }
    }
  }
  return formatTable(["Situation", ...COLUMNS], rows);
}

export async function formatSavingsTable(traces: readonly Trace[], sampling: Sampling): Promise<string> {
  const { trials } = averageRates(await measureRatesByTrace(runNoisegate, traces, 0, sampling));
  const slowed = await measureRatesByTrace(runNoisegate, traces, THRESHOLD, sampling);
  const formatMatch = (match: Match): string[] =>
    [match.trials.toFixed(0), `${(match.trials / trials).toFixed(1)}x`].map((text) =>
      match.isFloor ? `over ${text}` : text,
    );
  const rows = (await findMatchingSizes(traces, slowed, sampling)).map(
    ({ name, forAll, falseAlarms, forEach }) => [
      name,
      formatPercent(falseAlarms),
      ...formatMatch(forAll),
      ...formatMatch(forEach),
    ],
  );
  const tunedTo = `Interleaved, tuned to catch ${formatPercent(averageRates(slowed).regression)}`;
  const ratio = `To Noisegate's ${trials.toFixed(1)}`;
  return formatTable(
    [tunedTo, "False alarms", "Trials, one size", ratio, "Trials, a size for each series", ratio],
    rows,
  );
}

export async function formatMetricsTable(traces: readonly Trace[], sampling: Sampling): Promise<string> {
  const rows: string[][] = [];
  for (const count of [20, 200]) {
    for (const slowdown of [0, THRESHOLD]) {
      const rates = await measureRatesWithMetrics(traces, { count, slowdown }, sampling);
      rows.push([slowdown === 0 ? `${count}` : "", ...formatRateCells(slowdown, rates)]);
    }
  }
  const calibrated = await measureRatesWithMetrics(
    traces,
    { count: 200, slowdown: 0, calibrate: true },
    sampling,
  );
  return formatTable(
    ["Metrics, one of them slowed", ...COLUMNS],
    [...rows, ["200, calibrated", ...formatRateCells(0, calibrated)]],
  );
}

const COLUMNS = [
  "Slowdown",
  "False alarms",
  "Caught",
  "Wrong passes",
  "Right passes",
  "Undecided",
  "Mean trials",
];

function formatRateCells(slowdown: number, { regression, pass, inconclusive, trials }: Rates): string[] {
  return [
    `${Math.round(slowdown * 100)}%`,
    ...(slowdown === 0 ? [formatPercent(regression), ""] : ["", formatPercent(regression)]),
    ...(slowdown >= THRESHOLD ? [formatPercent(pass), ""] : ["", formatPercent(pass)]),
    formatPercent(inconclusive),
    trials.toFixed(1),
  ];
}

function formatPercent(fraction: number): string {
  return `${(fraction * 100).toFixed(1)}%`;
}

function formatTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return formatMarkdownTable(
    header.map((title, index) => (index === 0 ? { title } : { title, align: "right" })),
    rows,
  );
}
