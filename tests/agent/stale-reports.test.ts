import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { readReports, removeReports } from "../../src/agent/files.ts";
import { createTempDirectory } from "../support/paths.ts";

/** Longer than a tick of the clock that sets file timestamps. */
const TIMESTAMP_TICK_MS = 20;

/** A checkout whose `results` is a symbolic link to a directory of the user's. */
function createLinkedCheckout() {
  const [checkout, saved] = [createTempDirectory(), createTempDirectory()];
  symlinkSync(saved, join(checkout, "results"));
  writeFileSync(join(saved, "old.json"), "old");
  return { checkout, saved };
}

test.each(["results/*.json", "**/*.json", "results/old.json"])(
  "a file that %s reaches through a link is neither deleted nor read",
  async (pattern) => {
    const { checkout, saved } = createLinkedCheckout();
    await removeReports(checkout, [pattern]);
    expect(readFileSync(join(saved, "old.json"), "utf8")).toBe("old");
    expect(await readReports(checkout, [pattern])).toEqual([]);
  },
);

test("behind a link, each trial reads only the files that it created or rewrote", async () => {
  const { checkout, saved } = createLinkedCheckout();
  for (const trial of ["1", "2"]) {
    await removeReports(checkout, ["results/*"]);
    await sleep(TIMESTAMP_TICK_MS);
    writeFileSync(join(saved, "latest"), "same");
    writeFileSync(join(saved, `run-${trial}`), trial);
    expect((await readReports(checkout, ["results/*"])).map(({ text }) => text)).toEqual(["same", trial]);
  }
});

test("appending to a file behind a link is an error, since it mixes trials", async () => {
  const { checkout, saved } = createLinkedCheckout();
  await removeReports(checkout, ["results/*"]);
  await sleep(TIMESTAMP_TICK_MS);
  appendFileSync(join(saved, "old.json"), "new");
  await expect(readReports(checkout, ["results/*"])).rejects.toThrow("appends to");
});

test("a report inside the checkout is deleted, and a link to a file is deleted without its target", async () => {
  const { checkout, saved } = createLinkedCheckout();
  mkdirSync(join(checkout, "out"));
  writeFileSync(join(checkout, "out/report.json"), "stale");
  symlinkSync(join(saved, "old.json"), join(checkout, "out/link.json"));
  await removeReports(checkout, ["out/*.json"]);
  expect(readdirSync(join(checkout, "out"))).toEqual([]);
  expect(existsSync(join(saved, "old.json"))).toBe(true);
});
