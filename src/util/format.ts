/** The placeholder for a missing value. */
export const NONE = "–";

/** Four significant digits; larger numbers keep every digit before the point, grouped in thousands. */
export function formatNumber(value: number): string {
  const magnitude = Math.abs(value);
  if (magnitude !== 0 && (magnitude < 1e-4 || magnitude >= 1e15)) return value.toExponential(3);
  if (magnitude < 999.95) return String(Number(value.toPrecision(4)));
  return value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

const UNIT_SCALES = [
  { step: 1000, units: ["ns", "µs", "ms", "s"] },
  { step: 1024, units: ["B", "KiB", "MiB", "GiB", "TiB"] },
];
const UNIT_ALIASES = new Map([
  ["us", "µs"],
  ["bytes", "B"],
]);

/** Converts a time or size to the unit that suits `reference`, so that adjacent values can share one unit. */
export function scaleValue(value: number, unit: string, reference = value): { value: number; unit: string } {
  const [, baseUnit = "", denominator = ""] = /^([^/]*)(.*)$/s.exec(unit) ?? [];
  for (const { step, units } of UNIT_SCALES) {
    const from = units.indexOf(UNIT_ALIASES.get(baseUnit) ?? baseUnit);
    if (from < 0 || reference === 0) continue;
    const steps = Math.floor(Math.log(Math.abs(reference)) / Math.log(step) + 1e-9);
    const to = Math.min(Math.max(from + steps, 0), units.length - 1);
    return { value: value / step ** (to - from), unit: `${units[to]}${denominator}` };
  }
  return { value, unit };
}

/** `12.35 ms`, `51,234 ops/s`. The unit is the user's text: escape what this returns. */
export function formatValue(value: number | null, unit: string, reference?: number): string {
  if (value === null) return NONE;
  const scaled = scaleValue(value, unit, reference);
  return `${formatNumber(scaled.value)} ${scaled.unit}`.trimEnd();
}

/** Formats a fraction as a percentage: `5%`, `0.25%`. */
export function formatPercent(fraction: number): string {
  return `${formatNumber(Number((fraction * 100).toPrecision(3)))}%`;
}

/** A signed fraction: `+12.3%`, `-0.04%`. */
export function formatChange(fraction: number): string {
  if (fraction === 0) return "0%";
  const magnitude = Math.abs(fraction) * 100;
  const digits = magnitude >= 999.95 ? formatNumber(magnitude) : magnitude.toFixed(magnitude < 0.095 ? 2 : 1);
  return `${fraction < 0 ? "-" : "+"}${digits}%`;
}

export function formatInterval(
  { low, high }: { low: number | null; high: number | null },
  formatBound = formatChange,
): string {
  if (low !== null && high !== null) return `${formatBound(low)} to ${formatBound(high)}`;
  if (low !== null) return `${formatBound(low)} or more`;
  return high === null ? NONE : `${formatBound(high)} or less`;
}

/** `0.4s`, `45s`, `3m 5s`, `1h 20m`. */
export function formatDuration(seconds: number): string {
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  const totalSeconds = Math.round(seconds);
  if (totalSeconds < 60) return `${totalSeconds}s`;
  const [count, majorUnit, minorUnit] =
    totalSeconds < 3600 ? [totalSeconds, "m", "s"] : [Math.round(totalSeconds / 60), "h", "m"];
  const remainder = count % 60;
  return `${Math.floor(count / 60)}${majorUnit}${remainder === 0 ? "" : ` ${remainder}${minorUnit}`}`;
}

/** `1 round`, `1,200 rounds`. */
export function formatCount(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

export function abbreviateCommit(commit: string): string {
  return commit.slice(0, 7);
}

/** Truncates in the middle, since long names tend to differ at their ends. */
export function truncateMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor((length - 1) / 2);
  const start = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  return `${start}…${text.slice(-half).replace(/^[\udc00-\udfff]/, "")}`;
}

/** Joins `paths` for a message, within a bounded length. */
export function formatPaths(paths: readonly string[]): string {
  return truncateMiddle(paths.join(", "), 300);
}
