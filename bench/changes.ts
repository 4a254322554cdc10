import { findChangePoints } from "../src/stats/change-points.ts";
import { formatPercent } from "../src/util/format.ts";
import { formatMarkdownTable } from "../src/util/table.ts";
import { createCases, readTraces, scoreDetections } from "./changes/cases.ts";
import { OTAVA, runOtava } from "./changes/otava.ts";

/**
 * Compares the accuracy of Noisegate and Apache Otava on the same series. `REPEATS=20` gives more precise
 * figures.
 */
export async function main(): Promise<void> {
  const traces = await readTraces();
  const repeats = Number(process.env.REPEATS ?? 3);
  const rows = Object.entries(createCases(traces, repeats)).map(([name, cases]) => {
    const series = cases.map(({ values }) => values);
    const ours = series.map((values) => findChangePoints(values).map(({ index }) => index));
    const scores = [ours, runOtava(series).indexes].map((answers) => scoreDetections(cases, answers));
    return [
      name,
      ...scores.map(({ falsePerSeries }) => falsePerSeries.toFixed(2)),
      ...scores.map(({ found }) => (Number.isNaN(found) ? "" : formatPercent(found))),
    ];
  });
  const titles = ["Other marks a series", "Otava", "Found within 5 points", "Otava"];
  console.log(`${traces.length * repeats} series of 365 points a row, beside ${OTAVA}.\n`);
  console.log(
    formatMarkdownTable(
      [{ title: "Series" }, ...titles.map((title) => ({ title, align: "right" as const }))],
      rows,
    ),
  );
}
