import { readCsvColumns } from "../../src/formats/table.ts";
import { type Better, DIRECTIONS } from "../../src/result/verdicts.ts";
import type { Random } from "../../src/stats/random.ts";
import { UserError } from "../../src/util/errors.ts";
import { readTextFile } from "../../src/util/text-files.ts";

export const MAX_TRIALS = 256;

/** One benchmark's values on unchanged code, in time order within each host. */
export interface Trace {
  readonly name: string;
  readonly better: Better;
  readonly hosts: readonly (readonly number[])[];
}

/** Returns a trace's next value, made worse by `slowdown`. */
export type TraceReader = (slowdown: number) => number;

export async function readTraces(path: string): Promise<Trace[]> {
  const rows = readCsvColumns(await readTextFile(path), {
    source: path,
    required: { series: "text", better: "text", value: "number" },
    optional: { host: "text" },
  });
  const series = new Map<string, { better: Better; hosts: Map<string, number[]> }>();
  for (const row of rows) {
    const better = DIRECTIONS.find((direction) => direction === row.better.toLowerCase());
    if (!better) throw new UserError(`${path}, line ${row.line}: "better" must be higher or lower.`);
    const found = series.get(row.series) ?? { better, hosts: new Map<string, number[]>() };
    series.set(row.series, found);
    const values = found.hosts.get(row.host ?? "") ?? [];
    found.hosts.set(row.host ?? "", values);
    values.push(row.value);
  }
  return Array.from(series, ([name, { better, hosts }]) => {
    const long = [...hosts.values()].filter((values) => values.length >= MAX_TRIALS);
    // Where no host has enough values for a run, the hosts are joined end to end.
    return { name, better, hosts: long.length > 0 ? long : [[...hosts.values()].flat()] };
  });
}

export function getTraceLength({ hosts }: Trace): number {
  return Math.min(...hosts.map((values) => values.length));
}

export function pickRandom<Item>(items: readonly Item[], random: Random): Item {
  return items[Math.floor(random() * items.length)] as Item;
}

/** Consecutive values from a random start on one host. A trace shorter than `trials` is played in a loop. */
export function createTraceReader(
  { better, hosts }: Trace,
  random: Random,
  trials = MAX_TRIALS,
): TraceReader {
  const values = pickRandom(hosts, random);
  let index = Math.floor(random() * (values.length >= trials ? values.length - trials + 1 : values.length));
  return (slowdown) =>
    (values[index++ % values.length] as number) * (1 + slowdown) ** (better === "lower" ? 1 : -1);
}
