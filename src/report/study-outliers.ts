import { hasHostEffect } from "../commands/study/noise.ts";
import type { Noise } from "../commands/study/study.ts";
import { computeMedian } from "../stats/summary.ts";
import { formatCount, formatPercent, truncateMiddle } from "../util/format.ts";

const MAX_NAMED_SERIES = 3;
const MAX_NAMED_HOSTS = 5;
/** A host is slow in a series if each of its samples is this much slower than the median host. */
const MIN_HOST_SLOWDOWN = 0.05;

/** Largest range first. Series whose range is undefined come last. */
export function sortByNoise(series: readonly Noise[]): Noise[] {
  const getRange = ({ range }: Noise): number => (Number.isNaN(range) ? -1 : range);
  return series.toSorted((a, b) => getRange(b) - getRange(a) || 0);
}

/** At most one sentence, which names the series that miss the goal by most. Contains user text. */
export function describeNoisiestSeries(series: readonly Noise[]): string[] {
  const noisy = sortByNoise(series).filter(({ meetsGoal, range }) => !meetsGoal && Number.isFinite(range));
  if (series.length < 2 || noisy.length === 0) return [];
  const names = noisy
    .slice(0, MAX_NAMED_SERIES)
    .map((entry) => `${formatName(entry)} (range ${formatPercent(entry.range)})`);
  return [`Noisiest: ${names.join(", ")}.`];
}

/** One sentence for each of the slowest hosts, among the series in which hosts differ significantly. Contains user text. */
export function describeSlowHosts(series: readonly Noise[]): string[] {
  if (!hasHostEffect(series)) return [];
  const slowHosts = series
    .filter(({ hostEffect, better, min }) => hostEffect.answer === "yes" && better !== undefined && min > 0)
    .flatMap(findSlowHosts)
    .sort((a, b) => b.slowdown - a.slowdown);
  const byHost = [...Map.groupBy(slowHosts, ({ host }) => host)];
  const omittedCount = byHost.length - MAX_NAMED_HOSTS;
  return [
    ...byHost.slice(0, MAX_NAMED_HOSTS).map(([host, [worst, ...rest]]) => {
      const more =
        rest.length > 0 ? `, and slow in ${formatCount(rest.length, "more series", "more series")}` : "";
      return `Slow host ${truncateMiddle(host, 60)}: ${formatPercent(worst.slowdown)} slower than the median host in ${formatName(worst.series)}${more}.`;
    }),
    ...(omittedCount > 0
      ? [
          `${formatCount(omittedCount, "more host")}: at least ${formatPercent(MIN_HOST_SLOWDOWN)} slower than the median host in some series.`,
        ]
      : []),
  ];
}

function findSlowHosts(series: Noise): { host: string; slowdown: number; series: Noise }[] {
  const typical = computeMedian(series.clusters.map(({ values }) => computeMedian(values)));
  const computeSlowdown = (value: number): number =>
    (series.better === "lower" ? value / typical : typical / value) - 1;
  return series.clusters
    .filter(
      ({ values }) =>
        values.length > 1 && values.every((value) => computeSlowdown(value) >= MIN_HOST_SLOWDOWN),
    )
    .map(({ name, values }) => ({ host: name, slowdown: computeSlowdown(computeMedian(values)), series }));
}

function formatName({ name, variant }: Noise): string {
  return truncateMiddle(variant === undefined ? name : `${name} under ${variant}`, 120);
}
