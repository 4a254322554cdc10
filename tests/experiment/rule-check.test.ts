import { expect, test } from "vitest";
import { canBeAccepted } from "../../src/result/outcome.ts";
import { createRepository } from "../support/repository.ts";

/** Reports one metric for each word in the file `names` and in `$EXTRA`. */
const run = `for name in $(cat names) $EXTRA; do echo "{\\"name\\": \\"$name\\", \\"value\\": 100, \\"unit\\": \\"ms\\"}"; done`;
const createConfigFiles = (metrics: object, more: object = {}) => ({
  "noisegate.yml": { tasks: { load: { run, format: "json", warmup: 0, metrics, ...more } } },
});
const TIGHT = { threshold: "4%" };

test("a mistyped rule is an error in the patch that adds it, even under the base's policy and in a shard", async () => {
  const project = createRepository({ ...createConfigFiles({}), names: "insert" });
  project.commit(createConfigFiles({ isnert: TIGHT }));
  const args = ["--base", "HEAD^", "--patch", "HEAD", "--shard", "driver"];
  const { code, result } = await project.run(args, { CI: "true" });
  expect([code, canBeAccepted(result)]).toEqual([2, false]);
  expect(result.error).toEqual({ task: "load", message: expect.stringMatching(/"isnert".*mean "insert"/) });
});

test("a rule may match in one task of a matrix only, which a run may leave out", async () => {
  const project = createRepository({
    ...createConfigFiles({ scan: TIGHT }, { matrix: { EXTRA: ["get", "scan"] } }),
    names: "insert",
  });
  expect((await project.run()).code).toBe(0);
  expect((await project.run(["--task", "load[EXTRA=get]"])).code).toBe(0);
});

test("a rule for a metric that the patch removes leaves it removed", async () => {
  const project = createRepository({ ...createConfigFiles({ scan: TIGHT }), names: "insert scan" });
  project.write({ names: "insert" });
  const { code, result } = await project.run();
  expect([code, result.metrics.map(({ verdict }) => verdict)]).toEqual([3, ["pass", "removed"]]);
});

test("a patch whose task stops reporting what the base's rule gates needs a maintainer", async () => {
  const project = createRepository({
    ...createConfigFiles({ scan: TIGHT }, { env: { EXTRA: "scan" } }),
    names: "insert",
  });
  project.write(createConfigFiles({}));
  const { code, result } = await project.run([], { CI: "true" });
  expect([code, canBeAccepted(result)]).toEqual([2, true]);
});

test("commits from before a metric and its rule can still be measured", async () => {
  const project = createRepository({ ...createConfigFiles({}), names: "insert" });
  project.commit({ ...createConfigFiles({ scan: TIGHT }), names: "insert scan" });
  expect((await project.run(["--base", "HEAD^", "--patch", "HEAD^"])).code).toBe(0);
});
