import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readCsvColumns } from "../../src/formats/table.ts";

const parseRows = (text: string) =>
  readCsvColumns(text, { source: "a.csv", required: { value: "number" }, optional: { series: "text" } });
const parseValues = (text: string) => parseRows(text).map(({ value }) => value);

test.each([
  ["commas", "series,value\na,1.5\nb,2000\n"],
  ["a byte-order mark and CRLF", "\ufeffseries,value\r\na,1.5\r\nb,2000"],
  ["bare carriage returns", "series,value\ra,1.5\rb,2000\r"],
  ["semicolons and decimal commas", "series;value\na;1,5\nb;2.000\n"],
  ["tabs", "series\tvalue\na\t1,5\nb\t2 000\n"],
  ["quotes", '"series","value"\n"a","1.5"\n"b","2,000"\n'],
  ["title and empty rows", "sep=,\nRuns; by day,\n\nseries,value\n,\na,1.5\n \nb,2e3\n\n"],
  ["other columns, spaces and capitals", "Note, VALUE , Series,\nx, 1.5, a,\n, +2000, b,\n"],
  ["a stray quotation mark in a title", '"Big" run\nseries,value\na,1.5\nb,2000\n'],
  ["quotes after spaces", '"series", "value"\n"a", "1.5"\n"b", "2000"\n'],
  ["a unit in the header", "Series,Value (ms)\na,1.5\nSeries,Value (ms)\nb,2000\n"],
  ["a unit on another column of the name", "series,value [s],value\na,0,1.5\nb,2,2000\n"],
  ["comments", "series,value\n# Monday\na,1.5\n# Tuesday,\nb,2000\n"],
  ["a repeated header", "series,value\na,1.5\nseries,value\nb,2000\n"],
])("a file with %s gives the same rows", (_, text) => {
  expect(parseRows(text)).toMatchObject([
    { series: "a", value: 1.5 },
    { series: "b", value: 2000 },
  ]);
});

test("a single column may have decimal commas", () => {
  expect(parseValues("value\n1,5\n2,250\n")).toEqual([1.5, 2.25]);
});

test("U+2212 is read as a minus sign", () => {
  expect(parseValues("value\n\u22121.5\n")).toEqual([-1.5]);
});

test("a series may be named total", () => {
  expect(parseValues("series,value\ntotal,1\ntotal,2\n")).toEqual([1, 2]);
});

test("line numbers account for titles, blank lines and multi-line cells", () => {
  expect(parseRows('title\nseries,value\n"a\nb",1\n\n,2\n')).toEqual([
    { line: 3, series: "a\nb", value: 1 },
    { line: 6, value: 2 },
  ]);
});

test.each([
  ["value\n1,234\n2,345\n", 'a.csv, line 2: "1,234" in column "value" is ambiguous'],
  ["series;value\na;987\na;1.234\n", 'line 3: "1.234" in column "value" is ambiguous'],
  ["series;value\na;1.5\na;1,5\n", 'line 3: "1,5" in column "value" mixes decimal points and decimal commas'],
  ["series,value\na,1,5\n", "line 2: the row has more cells"],
  ["series,value\na,1\nb,n/a\n", 'line 3: "n/a" in column "value" is not a finite number'],
  ["series,value\na,0x10\n", "is not a finite number"],
  ["series,value\na,1e999\n", "is not a finite number"],
  ["series,value\na,\n", 'line 2: "value" is empty'],
  ['series,value\n"a,1\nb,2\n', "line 2: a quotation mark"],
  ["value,Value\n1,2\n", 'two columns are named "value"'],
  ["series,value\na,1\na,2\nTotal,3\n", 'line 4: "Total" looks like a summary'],
  ["run,value\n1,1\n2,3\n,\nAverage,2\nStDev,1.4\n,\n", 'line 5: "Average" looks like a summary'],
  ["value\n1\n#N/A\n", 'line 3: "#N/A" in column "value" is not a finite number'],
  ["series,value (ms)\na,1\nseries,value (s)\na,1\n", 'line 3: "value (s)" in column "value"'],
  ["series,value\n", "a.csv: there are no rows"],
  ["a,1\n", "a.csv: found no header row that names these columns: value"],
])("%j is refused", (text, message) => {
  expect(() => parseRows(text)).toThrow(message);
});

test("numbers in any locale round-trip", async () => {
  const numbers = fc.array(
    fc.integer({ min: -1e9, max: 1e9 }).map((cents) => cents / 100),
    { minLength: 1 },
  );
  const locales = fc.constantFrom(
    ["en-US", ","],
    ["en-IN", "\t"],
    ["de-DE", ";"],
    ["fr-FR", ";"],
    ["de-CH", ";"],
  );
  await fc.assert(
    fc.property(numbers, locales, (values, [locale, delimiter]) => {
      const cells = values.map(
        (value) => `a${delimiter}"${value.toLocaleString(locale, { minimumFractionDigits: 2 })}"`,
      );
      expect(parseValues([`series${delimiter}value`, ...cells].join("\n"))).toEqual(values);
    }),
    { seed: 1 },
  );
});
