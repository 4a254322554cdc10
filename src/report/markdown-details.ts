import type { Result } from "../result/result.ts";
import { SIDES } from "../result/verdicts.ts";
import {
  escapeMarkdown,
  formatMarkdownBlock,
  formatMarkdownCode,
  formatShellCommand,
} from "../util/escape.ts";
import {
  formatCount,
  formatDuration,
  formatPercent,
  formatValue,
  NONE,
  truncateMiddle,
} from "../util/format.ts";
import { formatMarkdownTable } from "../util/table.ts";
import { collectCanaries, getCanaryKey } from "../verdict/paired/canaries.ts";
import { computeSpread } from "./health.ts";
import { renderDetails } from "./markdown-parts.ts";

/** Both commits, and the command that measures them again. */
export function renderReproduction({ sides, command }: Result): string {
  const commits = SIDES.flatMap((side) => {
    if (!sides) return [];
    const { label, commit, dirty } = sides[side];
    const name = commit === undefined || commit.startsWith(label) ? "" : ` (${escapeMarkdown(label)})`;
    const changes = dirty ? ", with uncommitted changes" : "";
    return [`- The ${side} is ${formatMarkdownCode(commit ?? label)}${name}${changes}.`];
  });
  const parts = [
    commits.join("\n"),
    command.length > 0 ? formatMarkdownBlock(formatShellCommand(command), "sh") : "",
  ];
  const body = parts.filter(Boolean).join("\n\n");
  return body && renderDetails("Commits, and how to reproduce", body);
}

export function renderStatistics(result: Result): string {
  if (result.metrics.length === 0) return "";
  const facts = [
    "Change is `patch / base - 1`. Level is the confidence level of the interval, which decides the verdict. A metric passes only when its whole interval shows a slowdown under its threshold.",
    ...describeMethod(result),
    ...describeMissedOutliers(result),
    ...(result.health?.disturbances ?? []).map((text) => `Disturbance: ${truncateMiddle(text, 200)}.`),
    ...result.hosts.map(({ name, fingerprint: { cpu, cpus, memoryBytes, kernel, instanceType } }) => {
      const parts = [
        instanceType,
        cpu,
        formatCount(cpus, "CPU"),
        formatValue(memoryBytes, "B"),
        `kernel ${kernel}`,
      ];
      return `Host \`${name}\`: ${parts.filter(Boolean).join(", ")}.`;
    }),
    `Noisegate ${result.noisegate}.`,
  ];
  const list = facts.map((fact) => `- ${escapeMarkdown(fact)}`).join("\n");
  return renderDetails("Statistics", [list, ...renderCanaryTable(result)].join("\n\n"));
}

function describeMethod({ plan, rounds, seconds }: Result): string[] {
  if (!plan) return [];
  const counted = rounds.filter((round) => round.kind === "measure" && round.setAside === undefined).length;
  return [
    `${formatCount(counted, "round")} counted, each with one trial of both sides (seed ${plan.seed}). The run took ${formatDuration(seconds)}, with a measuring budget of ${formatDuration(plan.budgetSeconds)}.`,
    "Unchanged code is called a regression in at most 1 run in 100. A slowdown of the threshold or more passes at most 5 times in 100.",
  ];
}

function describeMissedOutliers({ metrics }: Result): string[] {
  const rate = metrics.reduce(
    (max, metric) => Math.max(max, (metric.gates && metric.missedStallRate) || 0),
    0,
  );
  return rate > 0 ? [`Outliers in fewer than ${formatPercent(rate)} of trials could have been missed.`] : [];
}

function renderCanaryTable({ health, rounds }: Result): string[] {
  if (!health || health.canaries.length === 0) return [];
  const readings = collectCanaries(rounds);
  const rows = health.canaries.map(({ host, name, median, unit }) => {
    // A percentage of CPU time is often near zero, so only its level is meaningful.
    const values = unit === "%" ? [] : (readings.get(getCanaryKey({ host, name }))?.values ?? []);
    const spread = computeSpread(values);
    return [
      formatMarkdownCode(name),
      formatMarkdownCode(host),
      escapeMarkdown(formatValue(median, unit)),
      spread === undefined ? NONE : formatPercent(spread),
    ];
  });
  return [
    formatMarkdownTable(
      [
        { title: "Canary" },
        { title: "Host" },
        { title: "Median", align: "right" },
        { title: "Spread (middle 80%)", align: "right" },
      ],
      rows,
    ),
  ];
}
