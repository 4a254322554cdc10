import * as fc from "fast-check";
import { expect, test } from "vitest";
import { detectTwoSpeeds } from "../../src/stats/bimodality.ts";
import { computeCanaryNoise, createTuningAdvice } from "../../src/system/doctor.ts";
import { createNoise } from "../support/scripted.ts";

test("noise around one speed is not reported as two speeds", async () => {
  const property = fc.property(
    fc.nat(),
    fc.constantFrom(0.01, 0.1, 0.5),
    fc.integer({ min: 40, max: 300 }),
    (seed, deviation, length) => {
      expect(detectTwoSpeeds(Array.from({ length }, createNoise(deviation, seed)))).toBeUndefined();
    },
  );
  await fc.assert(property, { seed: 1 });
});

test("a single step is not reported as alternation", () => {
  expect(detectTwoSpeeds(Array.from({ length: 60 }, (_, index) => (index < 30 ? 50 : 70)))).toBeUndefined();
});

test("doctor reports two speeds that the medians of its intervals hide", () => {
  const drawNoise = createNoise(0.01);
  const createInterval = () =>
    [50, 50, 75, 50, 75, 50, 50, 50].map((value) => ({
      name: "CPU loop",
      unit: "us",
      value: value * drawNoise(),
    }));
  const canaries = computeCanaryNoise(Array.from({ length: 5 }, createInterval));
  expect(createTuningAdvice([], canaries)).toEqual([
    expect.stringMatching(/two speeds: 25% of the readings are (49|50|51)% slower/),
  ]);
});
