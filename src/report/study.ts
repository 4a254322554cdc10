import { hasHostEffect } from "../commands/study/noise.ts";
import type { GateRates, NeedsAnswer, Noise, Ranking, Study } from "../commands/study/study.ts";
import { describeCost } from "../result/describe-cost.ts";
import type { Interval } from "../stats/estimates.ts";
import { computeMedian } from "../stats/summary.ts";
import {
  formatCount,
  formatDuration,
  formatNumber,
  formatPercent,
  formatValue,
  NONE,
  truncateMiddle,
} from "../util/format.ts";
import type { Column } from "../util/table.ts";
import type { Section } from "./html/report-data.ts";
import { createErrorSection } from "./sections.ts";
import { describeNoisiestSeries, describeSlowHosts, sortByNoise } from "./study-outliers.ts";
import { describeSide } from "./summary.ts";

/** The false alarm rate per run that the gate guarantees. */
const MAX_FALSE_ALARM_RATE = 0.01;
const MIN_PRINTED_P = 0.0001;

const createNumericColumns = (...titles: string[]): Column[] =>
  titles.map((title) => ({ title, align: "right" }));

export function formatStudyPercent(fraction: number): string {
  return Number.isFinite(fraction) ? formatPercent(fraction) : NONE;
}

function formatRatio(value: number): string {
  return `${value.toFixed(2)}×`;
}

function formatEstimate({ estimate, low, high }: Interval, format: (value: number) => string): string {
  if (high === Infinity || Number.isNaN(high)) return `${format(estimate)} (no bound)`;
  return low === high ? format(estimate) : `${format(estimate)} (${format(low)} to ${format(high)})`;
}

export function formatStudyTitle({ subject }: Study): string {
  return subject ? `Noise study of ${describeSide(subject)}` : "Noise study";
}

/** The findings first, then the figures behind them. */
export function createStudySections(study: Study): Section[] {
  const { series, rankings, needs, advice, gate, notes, cost, error } = study;
  const metrics = sortByNoise(series).filter(({ kind }) => kind !== "canary");
  const canaries = sortByNoise(series).filter(({ kind, count }) => kind === "canary" && count > 1);
  const remarks = [...notes, ...(cost ? [`EC2: ${describeCost(cost)}.`] : [])];
  const sections: (Section | false | undefined)[] = [
    error && createErrorSection(error),
    gate && createGateSection(gate),
    metrics.length > 0 && {
      title: "Noise",
      lines: [...describeNoise(study), ...describeSlowHosts(metrics)],
      table: createNoiseTable(metrics),
    },
    ...rankings.map(createRankingSection),
    needs && createNeedsSection(needs),
    Boolean(advice?.findings.length) && {
      title: rankings[0] ? `Advice for ${rankings[0].baseline}` : "Advice",
      lines: [...(advice?.findings ?? []), ...(advice?.config ? ["Merge this into the config:"] : [])],
      code: advice?.config,
    },
    canaries.length > 0 && { title: "Canaries", table: createNoiseTable(canaries) },
    remarks.length > 0 && { title: "Notes", lines: remarks },
  ];
  return sections.filter((section): section is Section => Boolean(section));
}

function describeNoise({ series, goal }: Study): string[] {
  const gating = series.filter(({ kind }) => kind === "gating");
  const meeting = gating.filter(({ meetsGoal }) => meetsGoal).length;
  const compared = gating.filter(({ separateMachines }) => separateMachines);
  const countAnswer = (answer: string): number =>
    compared.filter(({ hostEffect }) => hostEffect.answer === answer).length;
  const formatSeriesCount = (count: number, all: readonly Noise[]): string =>
    `${formatNumber(count)} of ${formatCount(all.length, "series", "series")}`;
  const lines = [
    `The range, (max - min) / median, is under the goal of ${formatPercent(goal)} for ${formatSeriesCount(meeting, gating)}${gating.length < series.filter(({ kind }) => kind !== "canary").length ? " that gate" : ""}.`,
  ];
  lines.push(...describeNoisiestSeries(gating));
  const single = gating.filter(({ count }) => count === 1).length;
  if (single > 0)
    lines.push(
      `One sample shows no noise, and that is all there is for ${formatSeriesCount(single, gating)}.`,
    );
  if (compared.length < gating.length) {
    lines.push(
      "Repeats on one machine are not separate machines: they show drift over time, and say nothing of good and bad instances.",
    );
  }
  if (compared.length === 0) return lines;
  const question = "Are there good and bad instances?";
  if (countAnswer("yes") > 0 && !hasHostEffect(compared)) {
    return [
      ...lines,
      `${question} They seem to differ for ${formatSeriesCount(countAnswer("yes"), compared)}, but that is not significant after correction for the number of series. Repeat the study to tell.`,
    ];
  }
  if (countAnswer("yes") > 0) {
    return [
      ...lines,
      `${question} Yes, for ${formatSeriesCount(countAnswer("yes"), compared)}. Compare a patch with its base only on the same hosts.`,
    ];
  }
  return countAnswer("no") === compared.length
    ? [
        ...lines,
        `${question} No: the hosts matter less than the trials, so relaunching to get a faster host does not help.`,
      ]
    : [
        ...lines,
        `${question} None was found, but for ${formatSeriesCount(countAnswer("cannot tell"), compared)} it takes more clusters or trials to rule them out.`,
      ];
}

function createNoiseTable(series: readonly Noise[]): Section["table"] {
  const hasVariants = series.some(({ variant }) => variant !== undefined);
  const hasMachines = series.some(({ separateMachines }) => separateMachines);
  const formatStatistic = (value: number): string =>
    Number.isFinite(value) ? formatNumber(Number(value.toPrecision(3))) : NONE;
  return {
    columns: [
      { title: "Metric" },
      ...(hasVariants ? [{ title: "Variant" }] : []),
      ...createNumericColumns("Min", "Median", "Max", "Range"),
      { title: "Goal" },
      ...createNumericColumns("CV", "CV within", hasMachines ? "CV between" : "CV between repeats"),
      ...(hasMachines ? [...createNumericColumns("F", "p", "Host share"), { title: "Hosts differ" }] : []),
    ],
    sortedBy: "Range",
    sortKeys: {
      Min: series.map(({ min }) => min),
      Median: series.map(({ median }) => median),
      p: series.map(({ hostEffect }) => hostEffect.p),
      Max: series.map(({ max }) => max),
    },
    rows: series.map((noise) => {
      const { f, p, share, answer } = noise.hostEffect;
      return [
        truncateMiddle(noise.name, 120),
        ...(hasVariants ? [truncateMiddle(noise.variant ?? "", 40)] : []),
        ...[noise.min, noise.median, noise.max].map((value) =>
          formatValue(value, truncateMiddle(noise.unit, 24), noise.median),
        ),
        formatStudyPercent(noise.range),
        Number.isFinite(noise.range) ? (noise.meetsGoal ? "met" : "missed") : NONE,
        ...[noise.cv, noise.cvWithin, noise.cvBetween].map(formatStudyPercent),
        ...(hasMachines
          ? [
              formatStatistic(f),
              p < MIN_PRINTED_P ? `< ${MIN_PRINTED_P}` : formatStatistic(p),
              formatStudyPercent(share),
              answer,
            ]
          : []),
      ];
    }),
  };
}

function createRankingSection({ name, baseline, variants }: Ranking): Section {
  const first = variants.filter(({ rank }) => rank === 1).map(({ variant }) => variant);
  const isRanked = first.length < variants.length;
  const hasPrices = variants.some(({ price }) => price !== undefined);
  const quietest =
    first.length === 1
      ? `${first[0]} is the quietest.`
      : `The quietest is among ${first.join(", ")}: the data cannot rank those.`;
  return {
    title: `Variants: ${truncateMiddle(name, 120)}`,
    lines: [
      isRanked
        ? quietest
        : "The data cannot rank these variants by noise. More clusters or trials would narrow the intervals.",
    ],
    chart: {
      scale: "percent",
      bars: variants.map(({ variant, cv, rank }) => ({
        label: variant,
        ...{ low: cv.low, point: cv.estimate, high: cv.high },
        colour: isRanked && rank === 1 ? "good" : "muted",
        text: `CV ${formatEstimate(cv, formatStudyPercent)}`,
      })),
    },
    table: {
      columns: [
        ...createNumericColumns("Rank"),
        { title: "Variant" },
        ...createNumericColumns("CV (95% interval)", "Speed (95% interval)"),
        ...(hasPrices ? createNumericColumns("Price an hour", "Speed for the price") : []),
      ],
      rows: variants.map(({ variant, rank, cv, speed, price, speedForPrice }) => [
        isRanked ? String(rank) : NONE,
        `${truncateMiddle(variant, 40)}${variant === baseline ? " (baseline)" : ""}`,
        formatEstimate(cv, formatStudyPercent),
        speed ? formatEstimate(speed, formatRatio) : NONE,
        ...(hasPrices
          ? [price ? formatNumber(price) : NONE, speedForPrice ? formatRatio(speedForPrice) : NONE]
          : []),
      ]),
    },
  };
}

function createNeedsSection({ needs, meeting, cheapest }: NeedsAnswer): Section {
  const met =
    meeting.length > 0
      ? `Met in every trial by: ${meeting.join(", ")}.`
      : "No variant meets that in every trial.";
  const choice = cheapest ? `The cheapest is ${cheapest}.` : "Give each a price to learn the cheapest.";
  return {
    title: "Needs",
    lines: [`Needed: ${needs.join("; ")}.`, meeting.length > 1 ? `${met} ${choice}` : met],
  };
}

function createGateSection({ runs, falseAlarms, inconclusive, metrics }: GateRates): Section {
  const formatRate = (rate: Interval): string =>
    `${Math.round(rate.estimate * runs.length)} of ${formatCount(runs.length, "run")}, or ${formatEstimate(rate, formatStudyPercent)}`;
  return {
    title: "The gate on unchanged code",
    lines: [
      `False alarms: ${formatRate(falseAlarms)}.`,
      `Inconclusive: ${formatRate(inconclusive)}.`,
      `A run typically takes ${formatDuration(computeMedian(runs.map(({ seconds }) => seconds)))}.`,
      ...(falseAlarms.low > MAX_FALSE_ALARM_RATE
        ? [
            "That is more false alarms than 1 in 100. Two builds of the same code may really differ: make the build repeatable before you require the check.",
          ]
        : []),
      ...(inconclusive.estimate > 0
        ? ["For fewer inconclusive runs, raise the budget, or take the thresholds of `noisegate calibrate`."]
        : []),
    ],
    ...(metrics.length > 0 && {
      table: {
        columns: [{ title: "Metric" }, ...createNumericColumns("False alarms", "Inconclusive")],
        rows: metrics.map((metric) => [metric.name, String(metric.falseAlarms), String(metric.inconclusive)]),
      },
    }),
  };
}
