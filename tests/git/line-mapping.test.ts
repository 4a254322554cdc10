import { expect, test } from "vitest";
import { mapLine } from "../../src/git/line-mapping.ts";
import { createRepository } from "../support/repository.ts";

test("a line's number follows insertions, deletions and replacements", async () => {
  const toFile = (letters: string) => ({ "[a].c": [...letters, ""].join("\n") });
  const repository = createRepository(toFile("abcdefg"));
  const commits = { from: repository.git("rev-parse", "HEAD"), to: repository.commit(toFile("aXYbdeZg")) };
  const lines = await Promise.all(
    [1, 2, 3, 4, 6, 7].map((line) => mapLine(repository.root, commits, "[a].c", line)),
  );
  expect(lines).toEqual([1, 4, 4, 5, 7, 8]);
});
