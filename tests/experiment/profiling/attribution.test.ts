import { describe, expect, it } from "vitest";
import { attributeChange } from "../../../src/experiment/profiling/attribution.ts";
import { buildCallTree } from "../../../src/experiment/profiling/call-tree.ts";
import { attributeChangeToLibraries } from "../../../src/experiment/profiling/library-attribution.ts";
import { compareResources } from "../../../src/experiment/profiling/resources.ts";
import { countWork } from "../../../src/experiment/profiling/work.ts";
import { profileSchema } from "../../../src/result/profile.ts";
import { createRandom } from "../../../src/stats/random.ts";

const PAIR_COUNT = 10;
const BASE = { "main;parse": 30, "main;index": 20, "main;index;_malloc": 10, "main;write;hash": 40 };

/** Keys are stacks, in which `_` marks a library's function. Each process has its own speed, within `speedRange`. */
function createSamples(stacks, { changed = [], seed = 1, speedRange = 0.6 } = {}) {
  const random = createRandom(seed);
  return Array.from({ length: PAIR_COUNT }).flatMap((_, pairIndex) =>
    ["base", "patch"].flatMap((side) => {
      const speed = 1 + speedRange * (random() - 0.5);
      return Object.entries(stacks[side]).map(([stack, seconds]) => ({
        frames: stack.split(";").map((name) => ({
          key: name,
          name,
          file: "work.c",
          inRepository: !name.startsWith("_"),
          changedLines: side === "patch" && changed.includes(name) ? [7] : [],
        })),
        seconds: seconds * speed * (0.97 + 0.06 * random()),
        pairIndex,
        side,
        location: {},
      }));
    }),
  );
}

const findFunctions = (patch, options = {}, base = BASE) =>
  attributeChange(createSamples({ base, patch }, options), {
    pairCount: PAIR_COUNT,
    direction: options.direction ?? 1,
    alpha: 0.05,
  }).functions;
const findNames = (...args) => findFunctions(...args).map(({ name }) => name);

describe("attributeChangeToLibraries", () => {
  const base = {
    "main;write": 20,
    "main;load;_parse": 20,
    "main;load;_parse;_scan": 30,
    "main;load;_read": 30,
  };
  const patch = { ...base, "main;load;_parse;_scan": 60 };

  it.each([
    [[], ["load", "_scan"]],
    [["load"], ["load"]],
  ])("if the patch changed %j, names %j", (changed, names) => {
    const samples = createSamples({ base, patch }, { changed, speedRange: 0.1 });
    const { functions } = attributeChangeToLibraries(samples, {
      pairCount: PAIR_COUNT,
      direction: 1,
      alpha: 0.05,
    });
    expect(functions.map(({ name }) => name)).toEqual(names);
  });
});

describe("attributeChange", () => {
  it("measures a function's added time although the machine's speed varies by 60%", () => {
    const [first, ...others] = findFunctions({ ...BASE, "main;parse": 40 }, { changed: ["parse", "main"] });
    expect(others).toEqual([]);
    expect(first).toMatchObject({ name: "parse", changed: true, changedLine: 7 });
    expect(first.self.added.low).toBeGreaterThan(7);
    expect(first.self.added.high).toBeLessThan(13);
  });

  it("charges an allocator's time to the function that calls it", () => {
    expect(findNames({ ...BASE, "main;index;_malloc": 22 })).toEqual(["index"]);
  });

  it("ranks a changed caller before the unchanged function that it calls more often", () => {
    expect(findNames({ ...BASE, "main;write;hash": 55 }, { changed: ["write"] })).toEqual(["write", "hash"]);
  });

  it("does not blame a function that was only renamed or extracted", () => {
    const patch = {
      "main;decode": 30,
      "main;index": 5,
      "main;index;sort": 15,
      "main;index;_malloc": 10,
      "main;write;hash": 52,
    };
    expect(findNames(patch, { changed: ["main", "decode", "index", "sort", "hash"] })).toEqual(["hash"]);
  });

  it("names a new function before its caller", () => {
    expect(findNames({ ...BASE, "main;parse;validate": 15 }, { changed: ["parse"] })).toEqual([
      "validate",
      "parse",
    ]);
  });

  it("finds the only function by its raw time", () => {
    expect(findNames({ loop: 110 }, { speedRange: 0.02 }, { loop: 100 })).toEqual(["loop"]);
  });

  it("explains a speed-up, and does not report it as a slowdown of the other functions", () => {
    const patch = { ...BASE, "main;parse": 10 };
    expect(findNames(patch, { direction: -1 })).toEqual(["parse"]);
    expect(findNames(patch, { speedRange: 0.02 })).toEqual([]);
  });

  it("names a function in at most 5% of unchanged runs", () => {
    const runs = Array.from({ length: 200 }, (_, seed) => findNames(BASE, { seed, changed: ["parse"] }));
    expect(runs.filter((names) => names.length > 0).length).toBeLessThanOrEqual(10);
  });
});

it("a pruned call tree fits the result's schema and keeps all of the time", () => {
  const wide = Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [`main;f${index}`, 0.1]));
  const stacks = { ...wide, [Array(300).fill("recurse").join(";")]: 100 };
  const samples = createSamples({ base: stacks, patch: stacks }).filter(({ pairIndex }) => pairIndex === 0);
  const { frames, tree } = buildCallTree(samples, 1, []);
  expect(profileSchema.shape.targets.safeParse([{ profilers: [], frames, tree }]).error).toBeUndefined();
  const baseSeconds = samples.reduce((sum, { side, seconds }) => sum + (side === "base" ? seconds : 0), 0);
  expect(tree.reduce((sum, { base }) => sum + base, 0)).toBeCloseTo(baseSeconds, 0);
});

describe("compareResources", () => {
  const usage = { wall: 1, user: 0.9, system: 0.05, "page-faults": 1000, io: 1e4 };
  it.each([
    ["waiting", { wall: 1.2 }],
    ["user", { wall: 1.2, user: 1.1 }],
    ["system", { wall: 1.2, system: 0.25 }],
    ["page-faults", { wall: 1.2, system: 0.25, "page-faults": 200_000 }],
    ["io", { wall: 1.2, system: 0.25, io: 3e8 }],
    [undefined, {}],
  ])("finds the cause %s", (cause, change) => {
    const random = createRandom(1);
    const addNoise = (amounts) =>
      Object.fromEntries(
        Object.entries(amounts).map(([name, amount]) => [name, amount * (1 + 0.02 * random())]),
      );
    const pairs = Array.from({ length: 6 }, () => ({
      base: addNoise(usage),
      patch: addNoise({ ...usage, ...change }),
    }));
    expect(compareResources(pairs, 1).cause).toBe(cause);
  });
});

it("waiting that grows in proportion to CPU time on a contended host is not the cause", () => {
  const pair = { base: { wall: 4, user: 1, system: 0 }, patch: { wall: 6, user: 1.5, system: 0 } };
  expect(compareResources([pair, pair, pair], 1).cause).toBe("user");
});

it("a small, steady wait is not the cause of a large, noisy change in CPU time", () => {
  const pairs = [0.4, -0.1, 0.5, 0, 0.45, -0.05].map((added) => ({
    base: { wall: 1, user: 1, system: 0 },
    patch: { wall: 1.04 + added, user: 1 + added, system: 0 },
  }));
  const { resources, cause } = compareResources(pairs, 1);
  expect(resources.filter(({ significant }) => significant)).toMatchObject([{ name: "waiting" }]);
  expect(cause).toBeUndefined();
});

describe("countWork", () => {
  const createTrial = (clockSeconds, value) => ({
    clockSeconds,
    samples: [{ name: "insert", value, unit: "ops/s", better: "higher", role: "primary" }],
  });
  it.each([
    ["a fixed duration", createTrial(2, 80), { base: 200, patch: 160 }],
    ["fixed work", createTrial(2.4, 80), { base: 200, patch: 200 }],
  ])("counts the operations of a load with %s", (_, patch, expected) => {
    const work = countWork([{ base: createTrial(2, 100), patch }], { name: "insert" }, false);
    expect(work).toEqual({ unit: "operation", counts: [expected] });
  });
});
