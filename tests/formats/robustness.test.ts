import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { FORMAT_NAMES, type FormatName } from "../../src/config/format-names.ts";
import { readOutput, readWithFormat } from "../../src/formats/index.ts";
import { UserError } from "../../src/util/errors.ts";
import { FIXTURE_NAMES, read, readFixture, readMetrics } from "./support.ts";

const FORMATS = FORMAT_NAMES.filter((format) => format !== "pattern");
const VALID_FIXTURES = FIXTURE_NAMES.filter((name) => !/failed|aborted|refused/.test(name)).map((name) => {
  const text = readFixture(name);
  return { name, text, format: readWithFormat(text, { format: "auto", source: name }).format as FormatName };
});

/** Whether reading gives finite values or a UserError that names the source. */
function isReadOrRejected(text: string, format: FormatName) {
  try {
    const readings = readOutput(text, { format, source: "out.txt" });
    return readings.length > 0 && readings.every(({ value }) => Number.isFinite(value));
  } catch (error) {
    if (error instanceof UserError) return error.message.startsWith("out.txt");
    throw error;
  }
}

describe.each(VALID_FIXTURES)("$name", ({ text, format }) => {
  test("reads the same with a byte-order mark, CRLF and colour", () => {
    const coloured = text.replace(/^.+$/gm, "\x1b[1;32m$&\x1b[0m").replaceAll("\n", "\r\n");
    expect(read(`\ufeff${coloured}`)).toEqual(read(text));
  });

  test("concatenated with itself gives every value twice", () => {
    const countValues = (input) => readMetrics(input).map(({ name, values }) => [name, values.length]);
    expect(countValues(`${text}\n${text}`)).toEqual(
      countValues(text).map(([name, count]) => [name, 2 * count]),
    );
  });

  test("never crashes a reader when it is truncated or corrupted", async () => {
    const piece = fc.oneof(
      fc.string(),
      fc.constantFrom("", "\n", '"', "{", "]", "null", "-", "0", "NaN", "1e999"),
    );
    const edit = fc.tuple(fc.nat(text.length), fc.oneof(fc.nat(12), fc.nat(text.length)), piece);
    await fc.assert(
      fc.property(
        fc.array(edit, { minLength: 1, maxLength: 3 }),
        fc.constantFrom(...FORMATS),
        (edits, other) => {
          const garbled = edits.reduce(
            (all, [index, cut, added]) => all.slice(0, index) + added + all.slice(index + cut),
            text,
          );
          return isReadOrRejected(garbled, format) && isReadOrRejected(garbled, other);
        },
      ),
      { seed: 1, numRuns: 60 },
    );
  });
});

test.each(VALID_FIXTURES.filter(({ format }) => format !== "csv"))(
  "$name reads the same among log lines",
  ({ text }) => {
    const logs = ["[INFO] cache {warm}", "2024-05-01 12:00:00 pool has 4 workers", "[12:00:01] tick"];
    // A tool prints a heading, or a name and its figures, in one piece.
    const insertionPoints = /^(?! {20,}time:|-{20}|\.{20}|c\.cpp|strings$| {2}(?:short|long)$| +0\.266)/gm;
    let index = 0;
    expect(read(`${text}\n`.replace(insertionPoints, () => `${logs[index++ % logs.length]}\n`))).toEqual(
      read(text),
    );
  },
);

// A pattern that backtracks takes minutes on these, and so exceeds the test's timeout.
test.each([
  " ",
  "\n",
  "1",
  "1,",
  "1 ",
  '"',
  '","1',
  "[",
  "[{\n",
  '{"a":',
  "-",
  "test a ... ",
  " x 1 ops/sec ",
  "a: ",
])("a long run of %j hangs no reader", (piece) => {
  const run = piece.repeat(300_000 / piece.length);
  expect(isReadOrRejected(run, "auto")).toBe(true);
  for (const { text, format } of new Map(VALID_FIXTURES.map((good) => [good.format, good])).values()) {
    expect(isReadOrRejected(`${text}\n${run}`, format)).toBe(true);
  }
});

test("results nested 20,000 levels deep are an error, not a stack overflow", () => {
  const depth = 20_000;
  const text = `[${'{"info":{"test_name":"a"},"sub_tests":['.repeat(depth)}${"]}".repeat(depth)}]`;
  expect(isReadOrRejected(text, "evergreen")).toBe(true);
});
