import { resolve } from "node:path";
import { readSeries } from "../../src/commands/history/series-csv.ts";
import { createRandom, type Random } from "../../src/stats/random.ts";
import { readTextFile } from "../../src/util/text-files.ts";

export interface Case {
  readonly values: number[];
  /** The index of the first point after each injected change. */
  readonly planted: readonly number[];
}

export interface Score {
  /** The mean number, per series, of change points more than five points from every injected change. */
  readonly falsePerSeries: number;
  /** The fraction of injected changes found within five points. */
  readonly found: number;
}

const POINTS = 365;
const TOLERANCE = 5;

/** Reads traces of unchanged benchmarks, each run on 1,000 fresh cloud VMs. */
export async function readTraces(): Promise<number[][]> {
  const source = resolve(import.meta.dirname, "../../../shared/data/history/azure-fresh-vms.csv");
  return [...readSeries(await readTextFile(source), source).values()];
}

export function shuffle(values: readonly number[], random: Random): number[] {
  return values
    .map((value) => ({ value, order: random() }))
    .sort((a, b) => a.order - b.order)
    .map(({ value }) => value);
}

/** Creates each kind of series `repeats` times for each trace. */
export function createCases(traces: readonly number[][], repeats: number): Record<string, Case[]> {
  const random = createRandom(8);
  const drawInteger = (low: number, high: number): number => low + Math.floor(random() * (high - low + 1));
  const drawShuffledYear = (trace: number[]): number[] => shuffle(trace, random).slice(0, POINTS);
  const drawOrderedYear = (trace: number[]): number[] =>
    trace.slice(drawInteger(0, trace.length - POINTS)).slice(0, POINTS);
  const injectSteps = (values: number[], size: number, ...planted: number[]): Case => {
    const factors = planted.map(() => (random() < 0.5 ? 1 + size : 1 / (1 + size)));
    const getFactor = (position: number): number =>
      factors.reduce((all, factor, step) => (position >= (planted[step] as number) ? all * factor : all), 1);
    return { values: values.map((value, position) => value * getFactor(position)), planted };
  };
  const repeatForEachTrace = (make: (trace: number[]) => Case): Case[] =>
    traces.flatMap((trace) => Array.from({ length: repeats }, () => make(trace)));
  return {
    "Shuffled, no change": repeatForEachTrace((trace) => injectSteps(drawShuffledYear(trace), 0)),
    "Shuffled, one 5% step": repeatForEachTrace((trace) =>
      injectSteps(drawShuffledYear(trace), 0.05, drawInteger(30, 335)),
    ),
    "In time order, nothing planted": repeatForEachTrace((trace) => injectSteps(drawOrderedYear(trace), 0)),
    "In time order, one 5% step": repeatForEachTrace((trace) =>
      injectSteps(drawOrderedYear(trace), 0.05, drawInteger(30, 335)),
    ),
    "Shuffled, three 5% steps": repeatForEachTrace((trace) =>
      injectSteps(
        drawShuffledYear(trace),
        0.05,
        drawInteger(60, 110),
        drawInteger(160, 210),
        drawInteger(260, 310),
      ),
    ),
    "Shuffled, a 5% step in the last five points": repeatForEachTrace((trace) =>
      injectSteps(drawShuffledYear(trace), 0.05, drawInteger(360, 364)),
    ),
    "Shuffled, a 30% step in the last five points": repeatForEachTrace((trace) =>
      injectSteps(drawShuffledYear(trace), 0.3, drawInteger(360, 364)),
    ),
  };
}

export function scoreDetections(cases: readonly Case[], answers: readonly (readonly number[])[]): Score {
  const isNear = (index: number, others: readonly number[]): boolean =>
    others.some((other) => Math.abs(other - index) <= TOLERANCE);
  let [falseCount, hits, planted] = [0, 0, 0];
  cases.forEach((one, position) => {
    const indexes = answers[position] ?? [];
    falseCount += indexes.filter((index) => !isNear(index, one.planted)).length;
    hits += one.planted.filter((index) => isNear(index, indexes)).length;
    planted += one.planted.length;
  });
  return { falsePerSeries: falseCount / cases.length, found: hits / planted };
}
