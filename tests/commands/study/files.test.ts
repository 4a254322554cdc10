import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { studyFile } from "../../../src/commands/study/from-csv.ts";
import { createStudySections } from "../../../src/report/study.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/paths.ts";

function writeCsvFile(...lines: string[]) {
  const path = join(createTempDirectory(), "samples.csv");
  writeFileSync(path, lines.join("\n"));
  return path;
}

const createRows = (hosts, prefix = "a") =>
  Object.entries(hosts).flatMap(([host, values]) => values.map((value) => `${prefix},${host},${value}`));
const HOSTS = { x: [1, 2, 3], y: [2, 3, 4], z: [6, 7, 8] };

test("study --from writes range, CV and the host effect as fractions, and the same from a spreadsheet's file", async () => {
  const directory = createTempDirectory();
  const clean = writeCsvFile("series,host,value", ...createRows(HOSTS));
  const outputs = ["json", "markdown", "html"].flatMap((kind) => [`--${kind}`, join(directory, kind)]);
  const { code, stdout } = await runCli(["study", "--from", clean, ...outputs]);
  expect(code).toBe(0);
  expect(stdout).toContain("Are there good and bad instances? Yes");
  const { series } = JSON.parse(readFileSync(join(directory, "json"), "utf8"));
  expect(series).toMatchObject([
    {
      name: "a",
      range: 7 / 3,
      cv: expect.closeTo(Math.sqrt(6) / 4),
      // With 2 and 6 degrees of freedom, p is (1 + F / 3) ** -3.
      hostEffect: { f: expect.closeTo(21), p: expect.closeTo(1 / 512, 10) },
    },
  ]);
  expect(readFileSync(join(directory, "markdown"), "utf8")).toContain("| a | 1 | 3 | 8 | 233% | missed |");
  expect(readFileSync(join(directory, "html"), "utf8")).toContain("<title>Noise study of");
  const saved = writeCsvFile(
    "\ufeffSeries; Host; Value\r",
    ...createRows(HOSTS).map((row) => `${row.replaceAll(",", ";")},0\r`),
  );
  expect((await studyFile(saved)).series).toMatchObject(series);
});

test("one series in 50 with a host effect at p = 0.002 is not significant after correction", async () => {
  const alike = Array.from({ length: 49 }, (_, index) =>
    createRows({ x: [1, 2, 3], y: [2, 3, 1] }, `b${index}`),
  );
  const study = await studyFile(writeCsvFile("series,host,value", ...createRows(HOSTS), ...alike.flat()));
  expect(createStudySections(study)[0].lines.at(-1)).toMatch(
    /differ for 1 of 50 series, but.*not significant/,
  );
});

test("an undefined statistic is null, and is not reported as a finding", async () => {
  const rows = [
    createRows({ x: [1, 2] }, "one host"),
    createRows({ x: [1], y: [2] }, "one each"),
    createRows({ x: [0.1, 0.1, 0.1], y: [0.1, 0.1] }, "steady"),
    createRows({ x: [1, 1], y: [2, 2] }, "only hosts"),
    createRows({ x: [0, 0, 5] }, "zero"),
    createRows({ x: [5] }, "lone"),
  ];
  const { stdout, stderr } = await runCli([
    "study",
    "--from",
    writeCsvFile("series,host,value", ...rows.flat()),
    "--json",
    "-",
  ]);
  expect(JSON.parse(stdout).series).toMatchObject([
    { hostEffect: { f: null, p: null, answer: "one machine" } },
    { hostEffect: { f: null, p: null, answer: "cannot tell" } },
    { range: 0, cv: 0, hostEffect: { answer: "no" } },
    { hostEffect: { f: null, p: 0, share: 1, answer: "yes" } },
    { range: null, meetsGoal: false },
    { range: null, cv: null, meetsGoal: false },
  ]);
  expect(stderr).not.toMatch(/NaN|Infinity/);
});

test("variants get speed for the price, and a need names the cheapest whose every sample meets it", async () => {
  const variants = { large: [4, 40_000, 40_400], medium: [2, 21_000, 21_200], small: [1, 19_900, 20_900] };
  const rows = Object.entries(variants).flatMap(([variant, [price, ...values]]) =>
    values.map((value, host) => `copy,${variant}-${host},${value},${variant},MB/s,${price}`),
  );
  const file = writeCsvFile("series,host,value,variant,unit,price", ...rows);
  const { stdout, stderr } = await runCli([
    "study",
    "--from",
    file,
    "--need",
    "copy=20 GB/s",
    "--baseline",
    "medium",
    "--json",
    "-",
  ]);
  const { needs, rankings } = JSON.parse(stdout);
  expect(needs).toEqual({
    needs: ["copy of at least 20 GB/s"],
    meeting: ["medium", "large"],
    cheapest: "medium",
  });
  expect(rankings[0].variants.find(({ variant }) => variant === "large")).toMatchObject({
    speed: { estimate: expect.closeTo(1.905) },
    speedForPrice: expect.closeTo(0.953),
  });
  expect(stderr).toContain("The data cannot rank these variants");
});

test.each([
  [["a,x,1,up,"], /line 2: "better" must be higher or lower/],
  [["a,x,1,lower,", "a,x,1,Higher,"], /line 3: "better" differs from line 2/],
  [["a,x,1,,v", "a,x,1,,"], /line 3: "variant" is empty/],
])("the rows %j are refused, with their line", async (rows, message) => {
  await expect(studyFile(writeCsvFile("series,host,value,better,variant", ...rows))).rejects.toThrow(message);
});

test.each([
  [["--need", "b=1"], /no metric has that name/],
  [["--need", "a=1"], /could be a minimum or a maximum/],
  [["--need", "a=20,000"], /no commas/],
  [["--trials", "3"], /cannot be used with/],
])("study --from with %j is an error", async (flags, message) => {
  const { code, stderr } = await runCli([
    "study",
    "--from",
    writeCsvFile("series,host,value", "a,x,1"),
    ...flags,
  ]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("capacity gives both counts, their ratio and its assumption", async () => {
  const json = join(createTempDirectory(), "capacity.json");
  const { stdout } = await runCli([
    "capacity",
    writeCsvFile("value", "50", "100"),
    "--target",
    "300",
    "--confidence",
    "90%",
    "--json",
    json,
  ]);
  expect(JSON.parse(readFileSync(json, "utf8"))).toMatchObject({
    bestCase: 3,
    nodes: 5,
    probability: 31 / 32,
  });
  expect(stdout).toMatch(/3 nodes[\s\S]*90% confidence: 5 nodes[\s\S]*Ratio: 1.67[\s\S]*independent nodes/);
});

test.each([
  [["series,value", "a,1", "b,2"], [], /more than one series: name one with --series/],
  [["series,value", "a,1", "b,-2"], ["--series", "b"], /line 3: the value is negative/],
  [["value,better", "1,lower"], [], /line 2: lower is better/],
  [["value", "0"], [], /Even 1,000,000 nodes/],
  [["value", "1"], ["--confidence", "99"], /with its sign/],
  [["value", "1"], ["--confidence", "101%"], /at most 99.9999%/],
  [["value", "1"], ["--target", "0"], /above zero/],
])("capacity of %j with %j is an error", async (lines, flags, message) => {
  const { code, stderr } = await runCli(["capacity", writeCsvFile(...lines), "--target", "10", ...flags]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});
