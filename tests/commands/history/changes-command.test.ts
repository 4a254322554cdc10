import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/paths.ts";

test("changes reads interleaved series, prints a table and writes JSON", async () => {
  const cwd = createTempDirectory();
  const rows = Array.from(
    { length: 30 },
    (_, index) => `"a,b",${(index < 12 ? 100 : 120) + (index % 3)}\r\nflat,5`,
  );
  writeFileSync(join(cwd, "in.csv"), `\ufeffSeries,Value\r\n${rows.join("\r\n")}\r\nshort,1\r\n`);
  const { code, stdout } = await runCli(["changes", "in.csv", "--json", "out.json"], { cwd });
  expect(code).toBe(0);
  expect(stdout).toContain("1 change point in 1 of 3 series.\nToo short to tell");
  expect(stdout).toMatch(/a,b +12 +101 +121 +\+19\.8%/);
  expect(JSON.parse(readFileSync(join(cwd, "out.json"), "utf8")).series).toMatchObject([
    { name: "a,b", changes: [{ index: 12 }] },
    { name: "flat", changes: [] },
    { name: "short", changes: [] },
  ]);
});

test("changes names the line of a value that is not a number", async () => {
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, "in.csv"), "series,value\na,1\na,fast\n");
  expect(await runCli(["changes", "in.csv"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("in.csv, line 3"),
  });
});
