import { formatSeriesName } from "../../commands/study/samples.ts";
import type { Study, StudyTrial } from "../../commands/study/study.ts";
import { formatCount, formatPercent } from "../../util/format.ts";
import { createStudySections, formatStudyPercent, formatStudyTitle } from "../study.ts";
import { sortByNoise } from "../study-outliers.ts";
import {
  collectPoints,
  createSequentialPoints,
  createTrack,
  renderReport,
  type TimedTrial,
} from "./report.ts";

const SERIES_COLOURS = [1, 4, 3, 2, 5];

/** A study as one file that needs no network. */
export function renderStudyHtml(study: Study): string {
  const { series, trials = [], goal } = study;
  const timelines = [
    ...Map.groupBy(
      trials.toSorted((a, b) => a.start - b.start),
      ({ task }) => task,
    ),
  ].map(([task, members]) => ({
    task,
    trials: members.map(createTimedTrial),
  }));
  const timelinesByName = new Map(
    timelines.flatMap(({ task, trials }, track) =>
      [...collectPoints(trials)].map(
        ([metric, points]) => [formatSeriesName(task, metric), { track, points }] as const,
      ),
    ),
  );
  const variants = [...new Set(series.map(({ variant }) => variant))];
  const metrics = [...Map.groupBy(sortByNoise(series), ({ name }) => name)].map(([name, byNoise]) => {
    const members = byNoise.toSorted((a, b) => variants.indexOf(a.variant) - variants.indexOf(b.variant));
    const [{ unit, better, kind }] = byNoise;
    const { track, points } = timelinesByName.get(name) ?? {};
    const groups = members.map(({ variant, clusters }) => ({
      name: variant ?? "",
      colour: `series-${SERIES_COLOURS[variants.indexOf(variant) % SERIES_COLOURS.length]}`,
      ...(points?.get(variant ?? "") ?? createSequentialPoints(clusters.flatMap(({ values }) => values))),
      clusters,
    }));
    const isMet = members.every(({ meetsGoal }) => meetsGoal);
    const outcome = isMet
      ? { badge: "meets the goal", colour: "good" }
      : { badge: "misses the goal", colour: "warn" };
    return {
      name,
      ...(kind === "gating"
        ? outcome
        : { badge: kind === "canary" ? "canary" : "does not gate", colour: "muted" }),
      summary: `range ${members.map(({ variant, range }) => `${formatStudyPercent(range)}${variant ? ` (${variant})` : ""}`).join(", ")}`,
      panel: { unit, better, track, groups },
    };
  });
  const sections = createStudySections(study);
  const samples = series.reduce((total, { count }) => total + count, 0);
  const isLast = ({ title }: { title: string }): boolean => title === "Canaries" || title === "Notes";
  return renderReport({
    title: formatStudyTitle(study),
    summary:
      samples > 0
        ? `${formatCount(samples, "sample")} of unchanged code, against a goal of ${formatPercent(goal)}.`
        : "",
    before: sections.filter((section) => !isLast(section)),
    after: sections.filter(isLast),
    tracks: timelines.map(({ trials }) => createTrack(trials)),
    metrics,
  });
}

function createTimedTrial({ variant = "", kind, samples, canaries }: StudyTrial): TimedTrial {
  return {
    group: variant,
    samples,
    canaries,
    ...(kind === "warmup" && { mark: { kind: "uncounted", text: "warm-up" } }),
  };
}
