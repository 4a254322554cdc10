import {
  copyFileSync,
  linkSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FileRefresher } from "../../../src/experiment/layout/file-refresher.ts";
import { RelinkableProgram } from "../../../src/experiment/layout/relinkable-program.ts";
import { createTempDirectory } from "../../support/paths.ts";

test("links each layout once, and restores the initial build", async () => {
  const path = join(createTempDirectory(), "program");
  writeFileSync(path, "initial");
  const seeds = [];
  const program = new RelinkableProgram(path, async (seed, outputPath) => {
    seeds.push(seed);
    writeFileSync(outputPath, `seed ${seed}`);
  });
  const contents = [];
  for (const layout of [0, 1, 1, 2, 0, 1, 40, 2, 40]) {
    await program.selectLayout(layout, 100);
    contents.push(readFileSync(path, "utf8").replace("seed ", ""));
  }
  expect(contents).toEqual(["initial", "101", "101", "102", "initial", "101", "140", "102", "140"]);
  expect(seeds).toEqual([101, 102, 140, 140]);
});

test("copies the programs and large files that a trial only read from its checkout", async () => {
  const [checkout, outside] = [createTempDirectory(), createTempDirectory()];
  const [program, data, small, output] = ["program", "data", "small", "output"].map((name) =>
    join(checkout, name),
  );
  const tool = join(outside, "tool");
  for (const path of [program, tool]) copyFileSync("/bin/true", path);
  for (const path of [data, output]) writeFileSync(path, Buffer.alloc(2 ** 20, 7));
  writeFileSync(small, "text");
  utimesSync(program, 1000, 1000);
  const loaded = [program, data, small, output, tool];
  // A second link shows which files were replaced, even if an inode number is reused.
  for (const [index, path] of loaded.entries()) linkSync(path, join(outside, `${index}`));
  const record = { loaded: [...loaded, join(checkout, "removed")], written: [output] };

  expect(await new FileRefresher([{ checkout, record }]).refresh()).toBe(true);
  expect(loaded.filter((path) => statSync(path).nlink === 1)).toEqual([program, data]);
  expect(statSync(program)).toMatchObject({ mode: statSync(tool).mode, mtimeMs: 1e6 });
  expect(readFileSync(program).equals(readFileSync(tool))).toBe(true);
  expect(readdirSync(checkout).sort()).toEqual(["data", "output", "program", "small"]);
});

test("does not report native code that both sides share", async () => {
  const sides = [createTempDirectory(), createTempDirectory()].map((checkout) => {
    copyFileSync("/bin/true", join(checkout, "program"));
    return { checkout, record: { loaded: [join(checkout, "program")], written: [] } };
  });
  expect(await new FileRefresher(sides).refresh()).toBe(false);
});
