import { lstatSync, readdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getHeapStatistics } from "node:v8";
import { expect, test } from "vitest";
import { readResult, serializeResult, writeResult } from "../../src/result/file.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createMixedResult } from "../support/results.ts";

function createFile(text: string) {
  const path = join(createTempDirectory(), "result.json");
  writeFileSync(path, text);
  return path;
}

test("a result is read back as it was written, into a directory that did not exist", async () => {
  const directory = join(createTempDirectory(), "new");
  await writeResult(join(directory, "result.json"), createMixedResult());
  expect(await readResult(join(directory, "result.json"))).toEqual(createMixedResult());
  expect(readdirSync(directory)).toEqual(["result.json"]);
});

test("writing through a link keeps the link", async () => {
  const [target, link] = [createFile("old"), join(createTempDirectory(), "link.json")];
  symlinkSync(target, link);
  await writeResult(link, createMixedResult());
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect((await readResult(target)).verdict).toBe("regression");
});

test("a byte order mark does no harm", async () => {
  expect(await readResult(createFile(`\ufeff${JSON.stringify(createMixedResult())}`))).toEqual(
    createMixedResult(),
  );
});

test.each([
  [JSON.stringify({ format: 2 }), "has result format 2"],
  [JSON.stringify({ ...createMixedResult(), verdict: "fine" }), "(verdict: "],
  [JSON.stringify(createMixedResult()).replace("51234", "1e999"), "(metrics.2.base: "],
  ["null", "(top level: "],
  ["secret=1", "(it is not JSON, or it is truncated)"],
])("a bad file is refused with the path of the invalid field (%#)", async (text, message) => {
  await expect(readResult(createFile(text))).rejects.toThrow(message);
});

test("a file over the limit, a directory and a missing file are refused", async () => {
  const large = createFile("");
  truncateSync(large, getHeapStatistics().heap_size_limit);
  await expect(readResult(large)).rejects.toThrow("--max-old-space-size=");
  await expect(readResult(createTempDirectory())).rejects.toThrow("not a regular file");
  await expect(readResult(`${large}.gone`)).rejects.toThrow("Cannot read the result");
});

test("a result is serialized in bounded chunks, and concurrent reads keep characters that chunks split", async () => {
  const result = {
    ...createMixedResult(),
    notes: Array.from({ length: 4000 }, (_, index) => `${index} ${"€".repeat(999)}`),
  };
  const chunks = [...serializeResult(result)];
  expect(chunks.join("")).toBe(`${JSON.stringify(result)}\n`);
  expect(Math.max(...chunks.map(({ length }) => length))).toBeLessThan(2 ** 21);
  const path = createFile(chunks.join(""));
  expect(await Promise.all([readResult(path), readResult(path)])).toEqual([result, result]);
});
