import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readSeries } from "../../src/commands/history/series-csv.ts";
import { computeCapacityFromFile } from "../../src/commands/study/capacity-file.ts";
import { studyFile } from "../../src/commands/study/from-csv.ts";
import { createTempDirectory } from "../support/paths.ts";
import { readMetrics } from "./support.ts";

function writeCsv(text: string) {
  const path = join(createTempDirectory(), "samples.csv");
  writeFileSync(path, text);
  return path;
}

const parseSeries = (text: string) => Object.fromEntries(readSeries(text, "a.csv"));

describe("every CSV command", () => {
  const text = "metric,host,threads,value,unit\nput,x,1,500,MB/s\nput,y,1,1,GB/s\nput,x,8,4000,MB/s\n";

  test("converts units and separates parameters in the same way", async () => {
    const expected = { "put/threads=1": [500, 1000], "put/threads=8": [4000] };
    expect(Object.fromEntries(readMetrics(text).map(({ name, values }) => [name, values]))).toEqual(expected);
    expect(parseSeries(text)).toEqual(expected);
    const path = writeCsv(text);
    expect((await studyFile(path)).series).toMatchObject([
      { name: "put/threads=1", range: 500 / 750 },
      { name: "put/threads=8" },
    ]);
    const question = { target: 2000, confidence: 0.99 };
    await expect(computeCapacityFromFile(path, question)).rejects.toThrow("more than one series");
    expect(await computeCapacityFromFile(path, { ...question, series: "put/threads=1" })).toMatchObject({
      unit: "MB/s",
      min: 500,
      max: 1000,
    });
  });

  test.each([
    ["series,value,unit\na,1,ms\na,1,MB", 'line 3: the unit "MB" cannot be converted to "ms"'],
    ["series,value,unit\na,1,ms\na,1,s\na,1,", 'line 4: the unit "" cannot be converted'],
    ["series,value (ms),unit\na,1,s", 'line 2: the unit is "s", but the header gives "ms"'],
    ["series,value\ncaf\ufffd,1", 'line 2: "series" is not valid UTF-8'],
  ])("rejects %j", (csv, message) => {
    expect(() => parseSeries(csv)).toThrow(message);
  });
});

test("a second name column or a variant separates series", () => {
  expect(parseSeries("benchmark,metric,variant,value\na,t,x,1\nb,t,x,2\nb,t,y,3")).toEqual({
    "t/benchmark=a/variant=x": [1],
    "t/benchmark=b/variant=x": [2],
    "t/benchmark=b/variant=y": [3],
  });
});

test("a parameter that only describes a study's variants does not split the series", async () => {
  const { series } = await studyFile(
    writeCsv("series,host,variant,cpus,value\na,x,small,2,1\na,y,large,8,3"),
  );
  expect(series.map(({ name }) => name)).toEqual(["a", "a"]);
});

describe("a date column", () => {
  const readDated = (dates: string[], column = "date") =>
    parseSeries(`${column};series;value\n${dates.map((date, index) => `${date};a;${index}`).join("\n")}`).a;

  test.each([
    ["2026-04-30", "2026-04-09"],
    ["2026-04-30T09:00:00.5Z", "2026-04-30T10:00:00+02:00"],
    ["2026-04-30 10:00:00 +0000", "2026-04-30 9:00"],
    ["20260430T100000Z", "20260430T090000Z"],
    ["2026/10/1", "2026/9/30"],
    ["01.05.2026", "02.04.2026"],
    ["01/05/2026", "30/04/2026"],
    ["5/1/26 1:00 PM", "4/30/26 2:00 AM"],
    ["1 May 2026", "Apr 30, 2026"],
    ["1-May-26", "30-Apr-26"],
    ["Fri May 1 10:00:00 2026 +0200", "Thu Apr 30 10:00:00 2026 +0200"],
    ["1777600000", "1777500000"],
  ])("sorts %j after %j", (...dates) => {
    expect(readDated(dates)).toEqual([1, 0]);
    expect(readDated(dates, "time")).toEqual([1, 0]);
  });

  test("reverses rows of the same day in a newest-first file", () => {
    expect(readDated(["2026-04-02", "2026-04-02", "2026-04-01"])).toEqual([2, 1, 0]);
  });

  test("is not a column of durations", () => {
    expect(readDated(["12.5", "3"], "time")).toEqual([0, 1]);
  });

  test.each([
    [["2026-04-01", "build 7"], 'line 3: the date "build 7" is not a date'],
    [["2026-04-01", ""], 'line 3: the date "" is not a date'],
    [["03/02/2026", "01/03/2026", "02/01/2026"], 'line 2: the date "03/02/2026" is ambiguous'],
    [["30/04/2026", "04/30/2026"], "in another order"],
  ])("rejects %j", (dates, message) => {
    expect(() => readDated(dates)).toThrow(message);
  });

  test("gives the same series for any row order", async () => {
    const days = Array.from({ length: 12 }, (_, index) => index * 17);
    await fc.assert(
      fc.property(fc.shuffledSubarray(days, { minLength: days.length }), (shuffled) => {
        const rows = shuffled.map((day) => `${new Date(Date.UTC(2026, 0, day)).toISOString()},a,${day}`);
        expect(parseSeries(`date,series,value\n${rows.join("\n")}`).a).toEqual(days);
      }),
      { seed: 1, numRuns: 30 },
    );
  });
});
