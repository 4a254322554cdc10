import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { expandTasks } from "../../../src/config/tasks.ts";
import { findAffectedTasks, requirePathsMatch } from "../../../src/experiment/plan/paths.ts";

const createConfig = (top, tasks = { only: {} }) => {
  const defined = Object.entries(tasks).map(([name, task]) => [name, { run: "true", ...task }]);
  return parseConfig(JSON.stringify({ ...top, tasks: Object.fromEntries(defined) }), "noisegate.yml");
};
const listAffectedTasks = (config, ...changed) =>
  findAffectedTasks(expandTasks(config), config, changed).map(({ name }) => name);

test.each([
  ["src", "src/deep/a.go", true],
  ["src/", "src/a.go", true],
  ["./src", "src/a.go", true],
  ["/src", "lib/src/a.go", false],
  ["src", "srcs/a.go", false],
  [".", "any/file", true],
  ["./", "any/file", true],
  ["src/**/*.go", "src/a.go", true],
  ["*.go", "deep/.hidden/a.go", true],
  ["app/[id]/page.ts", "app/[id]/page.ts", true],
  ["vendor/zlib/src/**", "vendor/zlib", true],
  [["src", "!*.md"], "src/README.md", false],
  [["src", "!*.md", "src/spec.md"], "src/spec.md", true],
  ["!docs", "src/a.go", true],
  ["!docs", "docs/a.md", false],
  ["!vendor/zlib/docs", "vendor/zlib", true],
])("paths %j and a change to %s select the task: %s", (paths, file, selected) => {
  expect(listAffectedTasks(createConfig({ paths }), file)).toEqual(selected ? ["only"] : []);
});

test("a task's paths extend the top-level paths, and a changed workload selects every task", () => {
  const config = createConfig({ paths: "core", workloads: "bench" }, { pack: { paths: "pack" }, load: {} });
  expect(listAffectedTasks(config, "pack/a.c")).toEqual(["pack"]);
  expect(listAffectedTasks(config, "core/a.c")).toEqual(["pack", "load"]);
  expect(listAffectedTasks(config, "bench/load.sh")).toEqual(["pack", "load"]);
  expect(listAffectedTasks(config, "README.md")).toEqual([]);
});

test("a task with no applicable `paths` always runs", () => {
  expect(listAffectedTasks(createConfig({}, { pack: { paths: "pack" }, load: {} }), "README.md")).toEqual([
    "load",
  ]);
});

test("a path that matches no file is refused", () => {
  const config = createConfig({ paths: ["src", "!gone"] }, { pack: { paths: "pakc/**" } });
  expect(() => requirePathsMatch(config, ["src/a.c", "pack/a.c"])).toThrow(
    '"pakc/**", which matches no file',
  );
});
