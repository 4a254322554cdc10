import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRepository } from "../support/repository.ts";

const SOURCE = readFileSync(join(import.meta.dirname, "fixtures/go-layout/layout_test.go"), "utf8");

test("a Go slowdown is confirmed on fresh layouts, with the user's linker flags", async () => {
  const GOFLAGS =
    "'-ldflags=-X example.com/m/a/layout.costFile=cost -X example.com/m/b/layout.costFile=cost'";
  const metrics = { "*address-B": { better: "lower" } };
  // Both packages' binaries have the default name layout.test.
  const repository = createRepository({
    "go.mod": "module example.com/m\n\ngo 1.27\n",
    "a/layout/layout_test.go": SOURCE,
    "a/layout/cost": "1000",
    "b/layout/layout_test.go": SOURCE,
    "b/layout/cost": "1000",
    "noisegate.yml": { tasks: { go: { harness: "go", mode: "serial", env: { GOFLAGS }, metrics } } },
  });
  repository.write({ "a/layout/cost": "1100" });
  const { result, stderr } = await repository.run();
  expect(
    result.metrics.filter(({ gates }) => gates),
    stderr,
  ).toMatchObject([
    { verdict: "regression", reason: expect.stringContaining("fresh code layouts") },
    { verdict: "pass" },
  ]);

  const listAddresses = (isFresh) =>
    result.rounds
      .filter(({ layout }) => (layout !== undefined) === isFresh)
      .flatMap(({ trials }) => trials.flatMap(({ samples }) => samples))
      .filter(({ name }) => name.endsWith("address-B"))
      .map(({ value }) => value);
  expect(new Set(listAddresses(false).map((address) => address % 64))).toEqual(new Set([0]));
  const layoutCount = Math.max(...result.rounds.map(({ layout = 0 }) => layout));
  expect(new Set(listAddresses(true)).size).toBeGreaterThanOrEqual(layoutCount - 1);
  expect(layoutCount).toBeGreaterThan(5);
});

test("a slower native command gets fresh copies, and the report says what remains", async () => {
  const createSource = (cost) =>
    `#include <stdio.h>\nint main(void) { puts("[{\\"name\\": \\"time\\", \\"value\\": ${cost}, \\"unit\\": \\"ms\\"}]"); }\n`;
  const run = 'echo "$(stat -c %z tool) $(printenv NOISEGATE_PADDING | wc -c)" >>"$OUT/states"; ./tool';
  const repository = createRepository({
    "tool.c": createSource(1003),
    "noisegate.yml": { build: "gcc tool.c -o tool", tasks: { tool: { run, format: "json", minRounds: 8 } } },
  });
  repository.write({ "tool.c": createSource(1107) });
  const { result } = await repository.run();
  expect(result.verdict).toBe("regression");
  expect(result.notes).toContainEqual(expect.stringContaining('cannot relink the programs of "tool"'));
  const states = repository.lines("states").map((line) => line.split(" "));
  expect(new Set(states.map(([, changeTime]) => changeTime)).size).toBeGreaterThan(2);
  expect(new Set(states.map((state) => state.at(-1))).size).toBeGreaterThan(2);
});
