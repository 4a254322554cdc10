import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readOutput } from "../../src/formats/index.ts";

const readFixture = (name) => readFileSync(join(import.meta.dirname, "fixtures", name), "utf8");
const readPrimaryValues = (text) =>
  Object.fromEntries(
    readOutput(text, { format: "auto", source: "output" })
      .filter(({ role }) => role === "primary")
      .map(({ name, value, unit }) => [name, `${Number(value.toPrecision(5))} ${unit}`]),
  );

describe("tinybench", () => {
  it.each([
    ["tinybench-2.txt", "411710 ns"],
    ["tinybench-5.txt", "369.97 ns"],
  ])("gates on the mean in %s", (name, expected) => {
    expect(readPrimaryValues(readFixture(name))).toEqual({ "it's join": expected });
  });

  it("rejects a task that threw", () => {
    expect(() => readPrimaryValues(readFixture("tinybench-failed.txt"))).toThrow('"bad" failed: boom');
  });

  it("rejects a table that is truncated at any offset", async () => {
    const text = readFixture("tinybench-5.txt");
    await fc.assert(
      fc.property(fc.integer({ min: 0, max: text.indexOf("└") }), (length) => {
        expect(() => readPrimaryValues(text.slice(0, length))).toThrow();
      }),
      { seed: 1 },
    );
  });
});

describe("mitata", () => {
  const LONG_NAME = "text > a very long name of a benchmark repeat";

  it("reads the same names from its text and its JSON", () => {
    const values = readPrimaryValues(readFixture("mitata.txt"));
    expect(values).toEqual({
      "text > join": "1210 ns",
      [`${LONG_NAME} 1`]: "123.48 ns",
      [`${LONG_NAME} 100`]: "3180 ns",
      compact: "37.55 ns",
    });
    const jsonValues = readPrimaryValues(readFixture("mitata.json"));
    expect(Object.keys(jsonValues)).toEqual(Object.keys(values));
    expect(jsonValues["text > join"]).toBe("1186.1 ns");
  });

  it("rejects a benchmark that threw", () => {
    const report = JSON.parse(readFixture("mitata.json"));
    report.benchmarks[0].runs = [{ name: "bad", error: { message: "boom" } }];
    expect(() => readPrimaryValues(JSON.stringify(report))).toThrow('"text > bad" failed: boom');
    expect(() => readPrimaryValues(`${readFixture("mitata.txt")}bad    error: boom\n`)).toThrow(
      '"bad" failed: boom',
    );
  });
});
