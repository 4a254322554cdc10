import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findChangePoints } from "../../src/stats/change-points.ts";
import { createRandom } from "../../src/stats/random.ts";

/** `[count, level]` pairs, with 2% of noise. */
function createLevels(...parts) {
  const random = createRandom(3);
  return parts.flatMap(([count, level]) =>
    Array.from({ length: count }, () => level * (0.99 + 0.02 * random())),
  );
}
const findChangeIndexes = (values) => findChangePoints(values).map(({ index }) => index);

test("a step is given with its first point, its levels, and an interval that holds its size", () => {
  const [point, ...others] = findChangePoints(createLevels([40, 100], [40, 110]));
  expect(others).toEqual([]);
  expect(point).toMatchObject({ index: 40, earliest: 40, latest: 40 });
  expect(point.before).toBeCloseTo(100, 0);
  expect(point.after).toBeCloseTo(110, 0);
  expect(point.change.low).toBeLessThan(0.1);
  expect(point.change.high).toBeGreaterThan(0.1);
});

test.each([
  ["nine slow days in a year", createLevels([200, 100], [9, 70], [156, 100]), [200, 209]],
  ["a staircase", createLevels([20, 100], [20, 103], [20, 106], [20, 109]), [20, 40, 60]],
  [
    "levels that alternate",
    createLevels([30, 100], [30, 110], [30, 100], [30, 110], [30, 100]),
    [30, 60, 90, 120],
  ],
  ["a step in the last two points", createLevels([100, 100], [2, 120]), [100]],
  ["a plain step in a very short series", createLevels([3, 100], [3, 150]), [3]],
  ["a counter that moves by one", [...Array(20).fill(5000), ...Array(20).fill(5001)], [20]],
  ["values under zero", createLevels([20, -100], [20, 50]), [20]],
  ["one wild point", createLevels([50, 100], [1, 900], [50, 100]), []],
  ["a wild last point", createLevels([50, 100], [1, 900]), []],
  ["a constant", Array(100).fill(7), []],
  ["one point", [1], []],
  ["no points", [], []],
])("%s", (_, values, expected) => {
  expect(findChangeIndexes(values)).toEqual(expected);
});

test("a change from zero has no relative size", () => {
  const [point] = findChangePoints([...Array(20).fill(0), ...Array(20).fill(3)]);
  expect(point).toMatchObject({ index: 20, change: { estimate: null } });
});

test.each([12, 40, 200])("noise of any shape in %i points rarely shows a change", (length) => {
  const random = createRandom(length);
  const shapes = [random, () => 1 / random(), () => (random() < 0.3 ? 120 : 100) + random()];
  const found = shapes.flatMap((shape) =>
    Array.from({ length: 300 }, () => findChangeIndexes(Array.from({ length }, shape))),
  );
  expect(found.flat().length / found.length).toBeLessThan(0.05);
});

test("change points of any series are in order, inside it, and finite", async () => {
  const level = fc.tuple(fc.integer({ min: 1, max: 15 }), fc.double({ min: -1e12, max: 1e12, noNaN: true }));
  await fc.assert(
    fc.property(fc.array(level, { maxLength: 6 }), (parts) => {
      const values = createLevels(...parts);
      let last = 0;
      for (const { earliest, index, latest, before, after } of findChangePoints(values)) {
        expect(last < earliest && earliest <= index && index <= latest && latest < values.length).toBe(true);
        expect(Number.isFinite(before + after)).toBe(true);
        last = index;
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([12, 15, 30])(
  "a series that flips between two levels every %d points shows each flip",
  (length) => {
    const random = createRandom(length);
    const values = Array.from(
      { length: 360 },
      (_, index) => 100 + 10 * (Math.floor(index / length) % 2) + random(),
    );
    const flips = Array.from({ length: 360 / length - 1 }, (_, index) => (index + 1) * length);
    expect(findChangePoints(values).map(({ index }) => index)).toEqual(flips);
  },
);
