import type { Metric } from "../result/metric.ts";
import { formatMetricName } from "../result/metric-name.ts";
import type { Mode } from "../result/plan.ts";
import { formatNumber, NONE } from "../util/format.ts";
import type { Column } from "../util/table.ts";
import { formatFigures } from "./figures.ts";

/** A group of names is shortened if one is longer than this, and they share `MIN_PREFIX_LENGTH` characters. */
const MAX_FULL_NAME_LENGTH = 40;
const MIN_PREFIX_LENGTH = 12;
const MAX_LISTED_PREFIXES = 5;

/** The layout that the terminal and Markdown tables share. Names and cells contain user text. */
export interface MetricTable {
  /** The columns of `formatCells`. Level and Mode are omitted if no metric has one. */
  readonly columns: readonly Column[];
  formatCells(metric: Metric): string[];
  /** The metric's name, with `…` in place of a long prefix that its task's metrics share. */
  formatName(metric: Metric): string;
  /** A sentence that lists the omitted prefixes, if there are any. */
  readonly prefixNote: string | undefined;
}

/** `modes` maps a task's name to the mode of its rounds. */
export function createMetricTable(
  metrics: readonly Metric[],
  modes: ReadonlyMap<string, Mode> = new Map(),
): MetricTable {
  const hasLevels = metrics.some(({ change }) => change.level !== undefined);
  const hasModes = metrics.some(({ task }) => modes.has(task));
  const titles = ["Base", "Patch", "Change", "Interval", ...(hasLevels ? ["Level"] : []), "Rounds"];
  const prefixes = findSharedPrefixes(metrics);
  const listed = [...prefixes]
    .slice(0, MAX_LISTED_PREFIXES)
    .map(([label, prefix]) => `\`${label}${prefix}\``);
  return {
    columns: [
      ...titles.map((title): Column => ({ title, align: "right" })),
      ...(hasModes ? [{ title: "Mode" }] : []),
    ],
    formatCells(metric) {
      const { base, patch, change, interval, level } = formatFigures(metric);
      return [
        ...[base, patch, change, interval],
        ...(hasLevels ? [level] : []),
        metric.unaffected ? NONE : formatNumber(metric.rounds),
        ...(hasModes ? [modes.get(metric.task) ?? NONE] : []),
      ];
    },
    formatName(metric) {
      const { label, name } = splitName(metric);
      const prefix = prefixes.get(label);
      return prefix ? `${label}…${name.slice(prefix.length)}` : `${label}${name}`;
    },
    prefixNote: listed.length > 0 ? `Names shortened with … start with ${listed.join(" or ")}.` : undefined,
  };
}

/** Splits a formatted name after its task's label, such as `go: `. */
function splitName(metric: Metric): { label: string; name: string } {
  const text = formatMetricName(metric);
  const separatorIndex = metric.task === "" ? -1 : text.indexOf(": ");
  const label = separatorIndex < 0 ? "" : text.slice(0, separatorIndex + 2);
  return { label, name: text.slice(label.length) };
}

/** By task label: the prefix of its names, up to the last `/`, `.` or `:` that they all share. */
function findSharedPrefixes(metrics: readonly Metric[]): Map<string, string> {
  const prefixes = new Map<string, string>();
  for (const [label, group] of Map.groupBy(metrics.map(splitName), ({ label }) => label)) {
    if (!group.some(({ name }) => label.length + name.length > MAX_FULL_NAME_LENGTH)) continue;
    const names = group.map(({ name }) => name).sort();
    const [first = "", last = ""] = [names[0], names.at(-1)];
    if (first === last) continue;
    let length = 0;
    while (first[length] === last[length]) length++;
    // A suffix after a space is a unit, such as `B/op`, and must keep its benchmark's name.
    const [prefix = ""] = /^\S*[/.:]/.exec(first.slice(0, length)) ?? [];
    if (prefix.length >= MIN_PREFIX_LENGTH) prefixes.set(label, prefix);
  }
  return prefixes;
}
