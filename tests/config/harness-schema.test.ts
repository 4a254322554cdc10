import { expect, it } from "vitest";
import { parseConfig } from "../../src/config/load.ts";

const parseTask = (task: string) => parseConfig(`tasks:\n  t: { ${task} }\n`, "noisegate.yml").tasks.t;

it("takes a harness in place of a command", () => {
  expect(parseTask("harness: go, packages: ./a/..., benchtime: 200ms")).toMatchObject({
    packages: ["./a/..."],
    benchtime: 0.2,
  });
});

it.each([
  ["harness: go, run: make", /t\.run: a harness task cannot have this/],
  ["harness: go, mode: lockstep", /t\.mode: a harness task cannot have this/],
  ["harness: go, programs: a", /t\.programs: this key needs `harness: google-benchmark`/],
  ["harness: go, packages: ../other", /inside the repository/],
  ["harness: google-benchmark", /t\.programs: this key is missing/],
  ["run: make, bench: Get", /t\.bench: this key needs a `harness`/],
  ["bench: Get", /t\.run: this key is missing/],
])("refuses %s", (task, message) => {
  expect(() => parseTask(task)).toThrow(message);
});
