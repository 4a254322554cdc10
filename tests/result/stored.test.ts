import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readResult } from "../../src/result/file.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/paths.ts";

// Written by the first release. Users keep such files, so these never change.
const STORED = join(import.meta.dirname, "fixtures/format-1");

test("a result in format 1 opens whole", async () => {
  const path = join(STORED, "result.json");
  expect(await readResult(path)).toMatchObject(JSON.parse(readFileSync(path, "utf8")));
});

test("a history in format 1 opens whole", async () => {
  const { stdout } = await runCli(["history", "export", "--store", join(STORED, "history")], {
    cwd: createTempDirectory(),
  });
  expect(stdout).toMatch(
    /^load\/allocations,2027-01-02T[^,]+,\w{40},12,allocs\/op,lower,12,12,\w{40},10\r?$/m,
  );
});
