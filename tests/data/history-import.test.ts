import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, SHARED_DATA } from "../support/paths.ts";

test("a real data.js is imported whole, once however often it is given, and its export has change points", async () => {
  const cwd = createTempDirectory();
  const source = join(SHARED_DATA, "history/github-action-benchmark.data.js");
  const runHistory = (...args) => runCli(["history", ...args, "--store", "store"], { cwd });
  for (const _ of [1, 2]) expect((await runHistory("import", source)).code).toBe(0);
  const { stdout } = await runHistory("export");
  const rows = stdout.trim().split("\n").slice(1);
  expect(rows).toHaveLength(readFileSync(source, "utf8").match(/"value":/g).length);
  expect(rows.filter((row) => !row.includes(",iter/sec,higher,"))).toEqual([]);

  writeFileSync(join(cwd, "history.csv"), stdout);
  expect((await runCli(["changes", "history.csv"], { cwd })).stdout).toMatch(/^[1-9]\d* change point/);
});
