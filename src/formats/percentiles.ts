/** `p99`, `p99.9`, `p999`, k6's `p(95)` and `med`, or `median`, as a word before any `/key=value` suffix. */
const PERCENTILE_WORD =
  /(?<![a-z\d=])(?:p(?<rank>99\d+|\d\d(?:\.\d+)?)|p\((?<k6Rank>\d\d?(?:\.\d+)?)\)|med(?:ian)?(?=$|\/|.latency))(?![a-z\d])/gi;

/** Returns the quantile that a metric's `name` denotes. Percentiles of one latency have the same `family`. */
export function parsePercentileName(name: string): { family: string; fraction: number } | undefined {
  const match = [...name.matchAll(PERCENTILE_WORD)].at(-1);
  if (!match || / mean(?:$|\/)/.test(name)) return undefined;
  const rank = match.groups?.rank ?? match.groups?.k6Rank ?? "50";
  const fraction = Number(rank.replace(/^99(?=\d)/, "99.")) / 100;
  return fraction > 0
    ? { family: name.slice(0, match.index) + name.slice(match.index + match[0].length), fraction }
    : undefined;
}
