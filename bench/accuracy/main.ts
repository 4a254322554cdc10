import { basename, join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { getErrorMessage } from "../../src/util/errors.ts";
import { createSyntheticTraces } from "./synthetic.ts";
import {
  formatMetricsTable,
  formatPlacementTable,
  formatRulesTable,
  formatSavingsTable,
  formatSeriesTable,
  formatSituationsTable,
} from "./tables.ts";
import { getTraceLength, MAX_TRIALS, readTraces, type Trace } from "./traces.ts";

const TABLES = {
  rules: formatRulesTable,
  savings: formatSavingsTable,
  metrics: formatMetricsTable,
  series: formatSeriesTable,
  situations: formatSituationsTable,
  placement: formatPlacementTable,
};

const { traces, synthetic, tables, runs, seed } = new Command("bench:accuracy")
  .description(
    "Replays traces of unchanged code through Noisegate's loop and verdict, and through other tools' rules",
  )
  .option("--traces <file...>", "CSV files with the columns series,host,better,value", [
    join(import.meta.dirname, "traces/shared-vm.csv"),
  ])
  .addOption(new Option("--synthetic", "replay generated noise of known shapes instead").conflicts("traces"))
  .addOption(
    new Option("--tables <name...>", "what to print")
      .choices(Object.keys(TABLES))
      .default(["rules", "savings", "metrics", "situations", "placement"]),
  )
  .option(
    "--runs <number>",
    "runs for each series, or for each row of the metrics table",
    parsePositiveInteger,
    300,
  )
  .option("--seed <number>", "for the starts and the orders", parsePositiveInteger, 1)
  .parse()
  .opts<{
    traces: string[];
    synthetic?: true;
    tables: (keyof typeof TABLES)[];
    runs: number;
    seed: number;
  }>();

try {
  const sets: [string, Trace[]][] = synthetic
    ? [["synthetic noise", createSyntheticTraces(seed)]]
    : await Promise.all(traces.map(async (path) => [basename(path), await readTraces(path)]));
  for (const [name, set] of sets) {
    console.log(
      `## ${name}\n\n${set.length} series, ${runs} runs each, a 5% threshold, at most ${MAX_TRIALS} trials.`,
    );
    const short = set.filter((trace) => getTraceLength(trace) < MAX_TRIALS).length;
    if (short > 0) console.log(`${short} series have fewer values than that, and are played in a loop.`);
    for (const table of tables) console.log(`\n${await TABLES[table](set, { runs, seed })}`);
    console.log();
  }
} catch (error) {
  console.error(getErrorMessage(error));
  process.exitCode = 2;
}

function parsePositiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number of 1 or more.");
  return Number(text);
}
