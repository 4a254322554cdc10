import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { FormatName } from "../../src/config/format-names.ts";
import { readTextFile } from "../../src/util/text-files.ts";
import { read, readMetrics } from "../formats/support.ts";
import { SHARED_DATA } from "../support/paths.ts";
import { EXPECTED } from "./formats-expected.ts";

const DIRECTORY = join(SHARED_DATA, "formats");
const FORMATS = {
  "bencher-bmf": "bencher",
  "cedar-poplar": "evergreen",
  "dsi-perf": "dsi",
  "gab-custom": "github-action-benchmark",
};
const FILES = readdirSync(DIRECTORY, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .flatMap(({ name }) => readdirSync(join(DIRECTORY, name)).map((file) => `${name}/${file}`));

function extractNumbers(text: string) {
  const plain = text.replace(/(?<=\d),(?=\d{3}\b)/g, "");
  const numbers = `${text}\n${plain}`.match(/\d+(?:\.\d+)?(?:e[+-]?\d+)?/gi) ?? [];
  return new Set(numbers.map((number) => Number(number).toPrecision(12)));
}

test("every file has an expectation, and every expectation a file", () => {
  expect(FILES.toSorted()).toEqual(Object.keys(EXPECTED).toSorted());
});

describe.each(FILES)("%s", (file) => {
  const [directory] = file.split("/");
  const expected = EXPECTED[file];

  test.each<FormatName>([FORMATS[directory] ?? directory, "auto"])("read as %s", async (format) => {
    const text = await readTextFile(join(DIRECTORY, file));
    if (expected instanceof RegExp) {
      expect(() => read(text, format)).toThrow(expected);
      return;
    }
    const [count, values, examples] = expected;
    const metrics = readMetrics(text, format);
    const primary = metrics.filter(({ role }) => role === "primary");
    expect([primary.length, primary.flatMap((metric) => metric.values).length]).toEqual([count, values]);
    expect(read(text, format)).toMatchObject(examples);
    // Every value must occur in the file, except success rates and wrk's latencies, which are derived.
    const written = extractNumbers(text);
    const invented = metrics
      .filter(({ role, name }) => role !== "success" && !(directory === "wrk" && name.startsWith("latency")))
      .filter((metric) => metric.values.some((value) => !written.has(value.toPrecision(12))));
    expect(invented).toEqual([]);
  });
});
