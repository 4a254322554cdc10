import { matchesMetric } from "../../config/metric-rules.ts";
import type { Level } from "../../config/study-schema.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import { getUnitFactor } from "../../formats/units.ts";
import { UserError } from "../../util/errors.ts";
import { formatNumber } from "../../util/format.ts";
import type { Prices } from "./ranking.ts";
import type { NeedsAnswer, Noise } from "./study.ts";

/** The variant name in a study without variants. */
const DEFAULT_VARIANT_NAME = "this set-up";

/**
 * A variant meets a required level only if its worst sample does, since half of the samples are worse than
 * the median.
 */
export function evaluateNeeds(
  series: readonly Noise[],
  requested: Readonly<Record<string, Level>>,
  prices: Prices,
): NeedsAnswer | undefined {
  const checks = Object.entries(requested).flatMap(([glob, level]) =>
    [...Map.groupBy(findMatchingSeries(series, glob), ({ name }) => name).values()].map((variants) =>
      checkLevel(variants, level),
    ),
  );
  if (checks.length === 0) return undefined;
  const meeting = [...new Set(series.map(({ variant }) => variant))].filter((variant) =>
    checks.every(({ met }) => met.includes(variant)),
  );
  const isPriced = meeting.length === 1 || meeting.every((variant) => prices.has(variant));
  const names = meeting
    .sort((a, b) => (isPriced ? Number(prices.get(a)) - Number(prices.get(b)) : 0))
    .map((variant) => variant ?? DEFAULT_VARIANT_NAME);
  return { needs: checks.map(({ text }) => text), meeting: names, cheapest: isPriced ? names[0] : undefined };
}

/** `glob` matches either `task: metric` or the metric name alone. */
function findMatchingSeries(series: readonly Noise[], glob: string): Noise[] {
  const exactMatches = series.filter(({ name }) => matchesMetric(glob, name));
  const found =
    exactMatches.length > 0 ? exactMatches : series.filter(({ name }) => matchesMetric(`*: ${glob}`, name));
  if (found.length > 0) return found;
  const known = [...new Set(series.map(({ name }) => name))];
  throw new UserError(
    `A need is for "${glob}", and no metric has that name. ${suggestAlternative(glob, known)}`,
  );
}

function checkLevel(variants: readonly [Noise, ...Noise[]], level: Level) {
  const [{ name, better, unit }] = variants;
  if (!better) {
    throw new UserError(
      `The need for "${name}" could be a minimum or a maximum. Add a column "better": higher or lower.`,
    );
  }
  const factor = level.unit ? getUnitFactor(level.unit, unit) : 1;
  if (factor === undefined) {
    throw new UserError(
      `The need for "${name}" is in ${level.unit}, and its samples are in ${unit || "no known unit"}. Write the number alone, in the samples' unit.`,
    );
  }
  const limit = level.value * factor;
  const amount = `${formatNumber(level.value)} ${level.unit || unit}`.trimEnd();
  return {
    text: `${name} of at ${better === "higher" ? "least" : "most"} ${amount}`,
    met: variants
      .filter(({ min, max }) => (better === "higher" ? min >= limit : max <= limit))
      .map(({ variant }) => variant),
  };
}
