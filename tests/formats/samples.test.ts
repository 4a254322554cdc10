import { expect, test } from "vitest";
import { createSampler } from "../../src/formats/samples.ts";

const createReading = (value: number, unit: string, more = {}) => ({
  name: "get",
  value,
  unit,
  role: "primary",
  ...more,
});

test("a unit that changes between runs is not a change", () => {
  const sample = createSampler([]);
  expect(sample([createReading(980, "µs")])).toEqual([
    { name: "get", value: 980, unit: "µs", better: "lower", role: "primary" },
  ]);
  expect(sample([createReading(1.02, "ms")])).toMatchObject([{ value: 1020, unit: "µs" }]);
});

test("one process's repeats are one sample: their winsorized mean", () => {
  const readings = [createReading(9, "ms"), createReading(1, "ms"), createReading(2000, "us")];
  expect(createSampler([])(readings)).toMatchObject([{ value: 4, repeats: [9, 1, 2] }]);
  const combineRepeats = (values: number[]) =>
    createSampler([])(values.map((value) => createReading(value, "ms")))[0]?.value;
  expect(combineRepeats([1, 1, 1, 1, 1, 1, 101, 101])).toBe(26);
  expect(combineRepeats([1, 1, 1, 1, 1, 1, 1, 101])).toBe(1);
});

test("units of different things, or opposite directions, are an error", () => {
  expect(() => createSampler([])([createReading(1, "ms"), createReading(1, "ops/s")])).toThrow(
    "cannot be compared",
  );
  const sample = createSampler([]);
  sample([createReading(1, "ms")]);
  expect(() => sample([createReading(1, "ms", { better: "higher" })])).toThrow("both as better when higher");
});

test("an unknown direction is an error that says how to set it", () => {
  expect(() => createSampler([])([createReading(1, "points")])).toThrow('"get": { better: higher }');
});

test("the config's direction wins over the tool's", () => {
  const sample = createSampler([{ match: "g*", better: "higher" }]);
  expect(sample([createReading(1, "ms", { better: "lower" })])).toMatchObject([{ better: "higher" }]);
});

test("a metric with no direction is left out until it gates", () => {
  const counter = [createReading(1, "", { role: "secondary" })];
  expect(createSampler([])(counter)).toEqual([]);
  expect(() => createSampler([{ match: "get", gates: true }])(counter)).toThrow("Cannot tell");
});

test("readings from several files stay apart where their parameters differ", () => {
  const readings = [1, 8].map((clients) =>
    createReading(clients, "ms", { parameters: { clients, scale: 5 } }),
  );
  expect(createSampler([])(readings).map(({ name }) => name)).toEqual(["get/clients=1", "get/clients=8"]);
});
