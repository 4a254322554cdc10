// The fixtures are recordings of programs that call the functions in tests/system/fixtures/profiling.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { estimateSampleSeconds, prependToVariable } from "../../../src/experiment/profiling/in-process.ts";
import { parseExecutionSamples } from "../../../src/experiment/profiling/jvm/execution-samples.ts";
import { createIndexCommand, parseSourceIndex } from "../../../src/experiment/profiling/jvm/source-index.ts";
import { parseCpuProfile } from "../../../src/experiment/profiling/node/cpu-profile.ts";
import { parsePythonSamples } from "../../../src/experiment/profiling/python/python-profiler.ts";
import { createTempDirectory } from "../../support/paths.ts";

function readFixture(name) {
  const content = readFileSync(join(import.meta.dirname, "fixtures", name));
  return name.endsWith(".gz") ? gunzipSync(content) : content;
}

const ALL_TIME = { start: 0, end: Number.POSITIVE_INFINITY };
const OPTIONS = { seed: 1, numRuns: 4 };
const NODE_PROFILE = String(readFixture("node.cpuprofile.gz"));
const NODE_METADATA = JSON.parse(String(readFixture("node.metadata.json")));
const PYTHON_SAMPLES = String(readFixture("python.samples.jsonl"));
const RECORDING = readFixture("jdk25.jfr.gz");

const parseRecording = (recording, window = ALL_TIME) =>
  parseExecutionSamples(recording, window, (className) => `${className}.java`);
const sumSeconds = (samples) => samples.reduce((total, { seconds }) => total + seconds, 0);
const selectByLeaf = (samples, name) => samples.filter(({ frames }) => frames.at(-1).name === name);
const findHottest = (samples) => samples.toSorted((a, b) => b.seconds - a.seconds)[0];

it.each([
  [
    "Node.js",
    (window) => parseCpuProfile(NODE_PROFILE, NODE_METADATA, window),
    JSON.parse(NODE_PROFILE).startTime / 1000 + NODE_METADATA.clockOffsetMs,
  ],
  ["Python", (window) => parsePythonSamples(PYTHON_SAMPLES, window), Date.parse("2027-01-09T15:38:03.654Z")],
  ["JFR", (window) => parseRecording(RECORDING, window), Date.parse("2027-01-09T15:38:48.057Z")],
])("%s: two adjacent windows share the time of the whole profile", async (_, parseAll, startMs) => {
  // A collection that a window's end interrupts does not count.
  const parse = (window) =>
    parseAll(window).filter(({ frames }) => frames.at(-1).name !== "(garbage collector)");
  const totalSeconds = sumSeconds(parse(ALL_TIME));
  expect(sumSeconds(parse({ start: startMs - 1, end: startMs + 2000 }))).toBeCloseTo(totalSeconds, 9);
  expect(parse({ start: 0, end: startMs - 1 })).toEqual([]);
  await fc.assert(
    fc.property(fc.integer({ min: 0, max: 400 }), (offsetMs) => {
      const splitMs = startMs + offsetMs + 0.0005;
      const parts = [parse({ ...ALL_TIME, end: splitMs }), parse({ ...ALL_TIME, start: splitMs })];
      expect(sumSeconds(parts.flat())).toBeCloseTo(totalSeconds, 9);
    }),
    OPTIONS,
  );
});

describe("a V8 CPU profile", () => {
  const samples = parseCpuProfile(NODE_PROFILE, NODE_METADATA, ALL_TIME);

  it("maps a bundle's frames to their source files", () => {
    const { frames } = findHottest(selectByLeaf(samples, "computeChecksum"));
    expect(frames.at(-1)).toEqual({
      name: "computeChecksum",
      file: "/src/shop/work.ts",
      startLine: 6,
      line: 8,
    });
  });

  it("charges garbage collection to the allocating function", () => {
    expect(findHottest(selectByLeaf(samples, "(garbage collector)")).frames.at(-2).name).toBe("allocate");
  });

  it("omits 100 ms of waiting in Atomics.wait and execFileSync", () => {
    const waiting = samples.filter(({ frames }) => frames.some(({ name }) => name === "sleep"));
    expect(sumSeconds(waiting)).toBeLessThan(0.01);
  });
});

describe("Python samples", () => {
  it("have stacks from the outermost caller", () => {
    expect(findHottest(parsePythonSamples(PYTHON_SAMPLES, ALL_TIME)).frames).toEqual([
      { name: "<module>", file: "/src/shop/main.py", line: 6 },
      { name: "Café.run", file: "/src/shop/main.py", line: 5 },
      { name: "compute_checksum", file: "/src/shop/work.py", line: 4 },
    ]);
  });

  it("keep every complete line of a truncated file", async () => {
    await fc.assert(
      fc.property(fc.nat(PYTHON_SAMPLES.length), (length) => {
        const text = PYTHON_SAMPLES.slice(0, length);
        const nanoseconds = Array.from(text.matchAll(/^\[[\d.]+,(\d+),.*\n/gm), (match) => Number(match[1]));
        const expected = nanoseconds.reduce((total, value) => total + value / 1e9, 0);
        expect(sumSeconds(parsePythonSamples(text, ALL_TIME))).toBeCloseTo(expected, 9);
      }),
      { seed: 1 },
    );
  });
});

describe("a JFR recording", () => {
  // The counts are those that `jfr print` shows.
  it.each([
    ["jdk17.jfr.gz", 109 / 111],
    ["jdk25.jfr.gz", 96 / 98],
  ])("%s has the samples that the JDK reads, with stable names", (name, fraction) => {
    const samples = parseRecording(readFixture(name));
    const hotSamples = selectByLeaf(samples, "shop.Checksums.computeChecksum");
    expect(sumSeconds(hotSamples) / sumSeconds(samples)).toBeCloseTo(fraction, 9);
    expect(findHottest(samples).frames).toEqual([
      { name: "shop.Work.main", file: "shop/Work.java", line: 8 },
      { name: "shop.Work.lambda$main", file: "shop/Work.java", line: 7 },
      { name: "shop.Checksums.computeChecksum", file: "shop/Checksums.java", line: 16 },
    ]);
  });

  it("adds up its chunks", () => {
    const samples = parseRecording(Buffer.concat([RECORDING, RECORDING]));
    expect(sumSeconds(samples)).toBeCloseTo(2 * sumSeconds(parseRecording(RECORDING)), 2);
  });

  it("is refused if it is truncated", async () => {
    await fc.assert(
      fc.property(fc.integer({ min: 1, max: RECORDING.length - 1 }), (length) => {
        expect(() => parseRecording(RECORDING.subarray(0, length))).toThrow("no complete chunk at byte 0");
      }),
      { seed: 1 },
    );
  });
});

it("finds each JVM class's file, whatever its name and directory", () => {
  const checkout = createTempDirectory();
  mkdirSync(join(checkout, "a b"));
  const sources = {
    "a b/Store.java":
      "package com.acme;\r\n\r\npublic final class Store {\r\n  class Inner {}\r\n}\r\nrecord Row(int id) {}\r\n",
    "a b/Text.kt":
      "package com.acme.text\n\nfun trim() {}\ndata class Word(val text: String)\nenum class Case {}\n",
    "Main.java": "class Main {}\n",
  };
  for (const [path, source] of Object.entries(sources)) writeFileSync(join(checkout, path), source);
  const output = execFileSync("bash", ["-c", createIndexCommand(checkout)], { encoding: "utf8" });
  expect(Object.fromEntries(parseSourceIndex(output.replaceAll(`${checkout}/`, "")))).toEqual({
    "com/acme/Store": "a b/Store.java",
    "com/acme/Row": "a b/Store.java",
    "com/acme/text/TextKt": "a b/Text.kt",
    "com/acme/text/Word": "a b/Text.kt",
    "com/acme/text/Case": "a b/Text.kt",
    Main: "Main.java",
  });
});

it.each([
  ["printenv LIST", "", "a b"],
  ["printenv LIST", "inherited", "a b:inherited"],
  ["LIST='c d' printenv LIST", "inherited", "a b:c d"],
  ["cd . && env LIST=c printenv LIST", "", "a b:c"],
  ["MY_LIST=c printenv MY_LIST", "", "c"],
])("prepends to a variable in `%s`, which inherits %j", (original, inherited, expected) => {
  const { command, env } = prependToVariable({ command: original, env: {} }, "LIST", "a b", ":");
  const output = execFileSync("bash", ["-c", command], { env: { ...process.env, LIST: inherited, ...env } });
  expect(String(output)).toBe(`${expected}\n`);
});

it("a sample's duration ignores gaps in which the thread did not run", () => {
  expect(estimateSampleSeconds([1.25, 1.25, 1.25, 40, 90, 500, 0])).toBe(0.00125);
  expect(estimateSampleSeconds([40])).toBe(0.001);
});
