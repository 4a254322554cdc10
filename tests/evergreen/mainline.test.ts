import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { selectMainlineBase } from "../../src/evergreen/mainline.ts";
import { createTempDirectory } from "../support/paths.ts";

const [GATED_COMMIT, REVISION] = ["a".repeat(40), "b".repeat(40)];
const NEXT_CHECKPOINT = { commit: REVISION, order: 10 };
const formatCheckpoint = (order: number) => JSON.stringify({ commit: GATED_COMMIT, order });

/** Selects the base of the mainline commit whose `revision_order_id` is 10. */
async function selectBase(checkpoint: string | undefined, overrides = {}) {
  const workdir = createTempDirectory();
  const directory = join(workdir, "noisegate-output/mainline");
  mkdirSync(directory, { recursive: true });
  if (checkpoint) writeFileSync(join(directory, "previous.json"), checkpoint);
  await selectMainlineBase({
    expansions: { workdir, requester: "commit", revision: REVISION, revision_order_id: "10", ...overrides },
  });
  const readJson = (name) =>
    existsSync(join(directory, name)) ? JSON.parse(readFileSync(join(directory, name), "utf8")) : undefined;
  return [readJson("expansions.json").noisegate_mainline_base, readJson("next.json")];
}

test.each([
  ["is missing", undefined, "parent", NEXT_CHECKPOINT],
  ["is the parent", formatCheckpoint(9), "parent", NEXT_CHECKPOINT],
  ["precedes a skipped commit", formatCheckpoint(8), GATED_COMMIT, NEXT_CHECKPOINT],
  ["is this commit", formatCheckpoint(10), "parent", undefined],
  ["is newer, as in a stepback", formatCheckpoint(12), "parent", undefined],
])("the base and the next checkpoint, when the checkpoint %s", async (_, checkpoint, base, next) => {
  expect(await selectBase(checkpoint)).toEqual([base, next]);
});

test("a patch does not advance the checkpoint", async () => {
  const overrides = { requester: "github_pr", revision_order_id: "octocat_10" };
  expect(await selectBase(undefined, overrides)).toEqual(["parent", undefined]);
});

test("a corrupt checkpoint is an error", async () => {
  await expect(selectBase("{")).rejects.toThrow("not a valid checkpoint");
});
