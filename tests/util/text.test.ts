import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readReports } from "../../src/agent/files.ts";
import { loadConfig } from "../../src/config/load.ts";
import { MAX_FILE_BYTES, readTextFile } from "../../src/util/text-files.ts";
import { createTempDirectory } from "../support/paths.ts";

function writeTempFile(content: string | Buffer) {
  const path = join(createTempDirectory(), "out.txt");
  writeFileSync(path, content);
  return path;
}

const UTF16_BYTES = Buffer.from("\ufeff5 µs", "utf16le");

test.each([
  ["UTF-8", Buffer.from("\ufeff5 µs")],
  ["UTF-16LE", UTF16_BYTES],
  ["UTF-16BE", Buffer.from(UTF16_BYTES).swap16()],
])("a byte-order mark selects %s, in a user's file and in a task's report", async (_, bytes) => {
  const path = writeTempFile(bytes);
  expect(await readTextFile(path)).toBe("5 µs");
  expect(await readReports("/", [path])).toEqual([{ path, text: "5 µs" }]);
});

test("errors name a missing file and a directory", async () => {
  await expect(readTextFile(join(createTempDirectory(), "gone.txt"))).rejects.toThrow(
    "gone.txt: there is no such file",
  );
  await expect(readTextFile(createTempDirectory())).rejects.toThrow("it is a directory");
});

test("a file over the size limit is rejected", async () => {
  const path = writeTempFile("");
  truncateSync(path, MAX_FILE_BYTES + 1);
  await expect(readTextFile(path)).rejects.toThrow("larger than the limit of 400 MB");
});

test("a config value that is not valid UTF-8 is rejected, and a comment is not", async () => {
  const loadLatin1 = (text: string) => loadConfig(writeTempFile(Buffer.from(text, "latin1")));
  await expect(loadLatin1("tasks:\n  a: { run: ./café }")).rejects.toThrow(/:2:13: this is not valid UTF-8/);
  await expect(loadLatin1("# café\ntasks: { a: { run: x } }")).resolves.toHaveProperty("tasks.a");
});
