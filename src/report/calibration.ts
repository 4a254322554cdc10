import type { CalibrationResult } from "../commands/calibrate.ts";
import { matchesMetric } from "../config/metric-rules.ts";
import { formatSuggestedThreshold, suggestConfig } from "../config/suggest-config.ts";
import { formatMetricName } from "../result/metric-name.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { formatCount, formatDuration, formatPercent, NONE } from "../util/format.ts";
import { type Column, formatTextTable } from "../util/table.ts";
import type { Calibration } from "../verdict/paired/calibration.ts";
import { MIN_ROUNDS_TO_WIDEN } from "../verdict/rules.ts";

const COLUMNS: readonly Column[] = [
  { title: "Task" },
  { title: "Metric" },
  { title: "Rounds", align: "right" },
  { title: "Noise", align: "right" },
  { title: "Threshold", align: "right" },
  { title: "Finding" },
];

/** The output is valid YAML: everything but the proposed thresholds is a comment. */
export function renderCalibration({ plan, metrics }: CalibrationResult): string {
  const rows = metrics.map((metric) => [
    escapeTerminalText(metric.task),
    escapeTerminalText(metric.name),
    `${metric.rounds}`,
    metric.noise === undefined ? NONE : formatPercent(metric.noise),
    formatPercent(metric.threshold),
    formatFinding(metric),
  ]);
  const holding = metrics.filter(({ holds }) => holds).length;
  const yaml = suggestConfig(
    { plan },
    metrics.map(({ task, name, proposed }) => ({ task, name, needs: { threshold: proposed } })),
  );
  const comments = [
    ...formatTextTable(COLUMNS, rows),
    "",
    `Thresholds hold for ${holding} of ${formatCount(metrics.length, "gating metric")} in a budget of ${formatDuration(plan.budgetSeconds)}.`,
    ...(yaml
      ? [
          "Raise the budget first: four times as much halves a threshold.",
          "If you add the thresholds below to noisegate.yml instead, these slowdowns are no longer caught:",
          ...describeMissedSlowdowns({ plan, metrics }).map(escapeTerminalText),
        ]
      : []),
  ];
  return [...comments.map((line) => `# ${line}`.trimEnd()), ...(yaml ? [yaml] : [])].join("\n");
}

/** One line for each metric whose threshold the proposals widen. A rule applies to every task of its definition. */
function describeMissedSlowdowns({ plan, metrics }: CalibrationResult): string[] {
  const definitions = new Map(plan.tasks.map(({ name, definition }) => [name, definition]));
  return [...Map.groupBy(metrics, ({ task }) => definitions.get(task)).values()].flatMap((group) => {
    const proposals = group.filter(({ proposed }) => proposed !== undefined);
    return group.flatMap((metric) => {
      const widest = proposals
        .filter(({ name }) => matchesMetric(name, metric.name))
        .reduce((max, { proposed = 0 }) => Math.max(max, proposed), 0);
      if (widest <= metric.threshold) return [];
      return `- ${formatMetricName(metric)}: ${formatPercent(metric.threshold)} to ${formatSuggestedThreshold(widest)}`;
    });
  });
}

function formatFinding({ holds, proposed, rounds }: Calibration): string {
  if (holds) return "holds";
  if (proposed !== undefined) return `needs ${formatPercent(proposed)}`;
  return rounds < MIN_ROUNDS_TO_WIDEN
    ? "too few rounds: raise the budget"
    : "too noisy to gate: set `gates: false`";
}
