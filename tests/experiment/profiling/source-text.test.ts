import { expect, it } from "vitest";
import { parseInstructionCount } from "../../../src/experiment/profiling/native/perf-profiler.ts";
import { normalizeSymbol } from "../../../src/experiment/profiling/native/symbolizer.ts";
import {
  findFunctionEnd,
  parseChangedLines,
  parseDefinitionName,
  splitSymbol,
} from "../../../src/experiment/profiling/source-text.ts";

it.each([
  ["static inline int *append(struct log *log) {", "append"],
  ["void Log::append(const std::string& text) const", "append"],
  ["append(struct log *log)", "append"],
  ["    pub fn append<T: Write>(&self) {", "append"],
  ["func (l *Log) append(n int) {", "append"],
  ["  public List<String> append(int n) {", "append"],
  ["    async def append(self):", "append"],
  ["int append(struct log *log);", undefined],
  ["  if (append(log)) {", undefined],
  ["  return append(log,", undefined],
  ["  int n = append(log,", undefined],
  [" * append(log) is slow", undefined],
])("parseDefinitionName(%j) is %s", (line, expected) => {
  expect(parseDefinitionName(line)).toBe(expected);
});

it.each([
  ["<store[1a2b3c4d5e6f7a8b]::Log as core::fmt::Write>::append::{closure#0}", "store Log append"],
  ["store::append::h0123456789abcdef", "store append"],
  ["int store::Log<int>::append(std::vector<int> const&) const [clone .cold]", "store Log append"],
  ["append.constprop.0.isra.0", "append"],
  ["store.Log.lambda$append$0", "store Log append"],
])("the symbol %s has the path %s", (symbol, expected) => {
  expect(splitSymbol(normalizeSymbol(symbol)).join(" ")).toBe(expected);
});

it.each([
  ["int f(void)\n{\n  g();\nout:\n  return 1;\n}\nint h;", 6],
  ["@cache\ndef f(\n    a,\n):\n    return a\n\nx = 1", 5],
  ["int f() { return 1; }\nint g() { return 2; }", 1],
])("finds the last line of %j", (text, expected) => {
  expect(findFunctionEnd(text.split("\n"), 1)).toBe(expected);
});

it("counts added code and deletions as changes, but not comments", () => {
  const diff =
    "--- a/f\n+++ b/f\n@@ -1,0 +2,2 @@\n+// note\n+f();\n@@ -5 +6,0 @@\n-g();\n@@ -9 +9 @@\n-# a\n+# b\n";
  expect(parseChangedLines(diff)).toEqual([
    { line: 3, isDeletion: false },
    { line: 6, isDeletion: true },
  ]);
});

it("reads an instruction count only where the host has a counter", () => {
  expect(parseInstructionCount("# started\n\n1200,,instructions:u,5000,100.00,,\n")).toBe(1200);
  expect(parseInstructionCount("<not supported>,,instructions:u,0,100.00,,\n")).toBeUndefined();
});
