import { createRandom, type Random } from "../../src/stats/random.ts";
import { computeMean } from "../../src/stats/summary.ts";
import { createFixedSizeRule, type Rule, TUNABLE } from "./peers.ts";
import { calibrateThresholds, type Outcome, replayTraces, THRESHOLD } from "./replay.ts";
import { getTraceLength, pickRandom, type Trace } from "./traces.ts";

/** The fraction of runs that ended in each verdict, and their mean trial count. */
export interface Rates {
  readonly regression: number;
  readonly pass: number;
  readonly inconclusive: number;
  readonly trials: number;
}

export interface Sampling {
  readonly runs: number;
  readonly seed: number;
}

/** The sample sizes per side at which a fixed-size rule is evaluated. */
const SIZES = [
  4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256, 320, 400,
];

export const runNoisegate: Rule = (trace, slowdown, random) => replayTraces([trace], slowdown, random);

export async function measureRates(
  { runs, seed }: Sampling,
  run: (random: Random) => Outcome | Promise<Outcome>,
): Promise<Rates> {
  const random = createRandom(seed);
  const totals = { regression: 0, pass: 0, inconclusive: 0, error: 0, trials: 0 };
  for (let done = 0; done < runs; done++) {
    const { verdict, trials } = await run(random);
    totals[verdict]++;
    totals.trials += trials;
  }
  return createRates((key) => totals[key] / runs);
}

export function averageRates(rates: readonly Rates[]): Rates {
  return createRates((key) => computeMean(rates.map((one) => one[key])));
}

function createRates(getRate: (key: keyof Rates) => number): Rates {
  return {
    regression: getRate("regression"),
    pass: getRate("pass"),
    inconclusive: getRate("inconclusive"),
    trials: getRate("trials"),
  };
}

/** A rule's rates on each trace. */
export async function measureRatesByTrace(
  rule: Rule,
  traces: readonly Trace[],
  slowdown: number,
  { runs, seed }: Sampling,
): Promise<Rates[]> {
  const rates: Rates[] = [];
  for (const [index, trace] of traces.entries()) {
    rates.push(await measureRates({ runs, seed: seed + index }, (random) => rule(trace, slowdown, random)));
  }
  return rates;
}

/** Runs of `count` metrics, each a random trace on a random host. With `calibrate`, each run has its own calibration. */
export function measureRatesWithMetrics(
  traces: readonly Trace[],
  { count, slowdown, calibrate = false }: { count: number; slowdown: number; calibrate?: boolean },
  sampling: Sampling,
): Promise<Rates> {
  return measureRates(sampling, async (random) => {
    const metrics = Array.from({ length: count }, () => {
      const trace = pickRandom(traces, random);
      return { ...trace, hosts: [pickRandom(trace.hosts, random)] };
    });
    return replayTraces(
      metrics,
      slowdown,
      random,
      calibrate ? await calibrateThresholds(metrics, random) : [],
    );
  });
}

/**
 * The trial count at which a fixed-size rule has equal power. `isFloor` marks a lower bound, where the traces
 * are too short.
 */
export interface Match {
  readonly trials: number;
  readonly isFloor: boolean;
}

/** For each tunable peer: one size for all traces, and the mean of the sizes tuned to each. */
export async function findMatchingSizes(
  traces: readonly Trace[],
  ours: readonly Rates[],
  sampling: Sampling,
): Promise<{ name: string; forAll: Match; falseAlarms: number; forEach: Match }[]> {
  const longest = Math.min(...traces.map(getTraceLength));
  const sizes = SIZES.filter((size, index) => index === 0 || 2 * size <= longest);
  const matches = [];
  for (const [name, test] of Object.entries(TUNABLE)) {
    const curves: number[][] = traces.map(() => []);
    for (const size of sizes) {
      for (const [index, trace] of traces.entries()) {
        const curve = curves[index] as number[];
        // Once a size has 100% power, the larger sizes are assumed to have it too.
        const rates =
          curve.at(-1) === 1
            ? []
            : await measureRatesByTrace(createFixedSizeRule(test, size), [trace], THRESHOLD, sampling);
        curve.push(rates[0]?.regression ?? 1);
      }
    }
    const overall = sizes.map((_, index) => computeMean(curves.map((curve) => curve[index] as number)));
    const forAll = interpolateSize(sizes, overall, averageRates(ours).regression);
    const each = curves.map((curve, index) =>
      interpolateSize(sizes, curve, (ours[index] as Rates).regression),
    );
    const unchanged = await measureRatesByTrace(
      createFixedSizeRule(test, Math.round(forAll.trials / 2)),
      traces,
      0,
      sampling,
    );
    const forEach = {
      trials: computeMean(each.map(({ trials }) => trials)),
      isFloor: each.some(({ isFloor }) => isFloor),
    };
    matches.push({ name, forAll, falseAlarms: averageRates(unchanged).regression, forEach });
  }
  return matches;
}

function interpolateSize(sizes: readonly number[], catches: readonly number[], requested: number): Match {
  const index = catches.findIndex((caught) => caught >= requested);
  if (index <= 0) return { trials: 2 * (sizes.at(index) as number), isFloor: index < 0 };
  const [small, large] = sizes.slice(index - 1) as [number, number];
  const [short, enough] = catches.slice(index - 1) as [number, number];
  return { trials: 2 * (small + ((large - small) * (requested - short)) / (enough - short)), isFloor: false };
}
