import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory } from "../support/paths.ts";
import { createReportCommand, createRepository } from "../support/repository.ts";

const REGRESSION = [{ verdict: "regression", base: 100, patch: 200 }];

/** `createFiles(cost)` returns the project's files. `command` must print that cost. */
function createProject(build, command, createFiles) {
  const tasks = { load: { run: createReportCommand(`$(${command})`), format: "json" } };
  const project = createRepository({ "noisegate.yml": { build, tasks }, ...createFiles(100) });
  project.write(createFiles(200));
  return project;
}

const createCFiles = (cost) => ({
  ".gitignore": "bin",
  "cost.c": `int get_cost(void) { return ${cost}; }`,
  "main.c": '#include <stdio.h>\nint get_cost(void);\nint main(void) { printf("%d", get_cost()); }',
});

test("each side has its own GOBIN", async () => {
  const project = createProject("go install .", "app", (cost) => ({
    "go.mod": "module example.test/app\ngo 1.27",
    "main.go": `package main\nimport "os"\nfunc main() { os.Stdout.WriteString("${cost}") }`,
  }));
  const { result } = await project.run([], {
    GOBIN: project.out,
    PATH: `${project.out}:${process.env.PATH}`,
  });
  expect(result.metrics.filter(({ gates }) => gates)).toMatchObject(REGRESSION);
});

test("each side has its own npm prefix", async () => {
  const project = createProject("npm link --offline --no-audit", "app", (cost) => ({
    "package.json": '{"name": "app", "version": "1.0.0", "bin": {"app": "cli.js"}}',
    "cli.js": '#!/usr/bin/env node\nrequire("./lib.js")',
    "lib.js": `console.log("${cost}")`,
  }));
  expect(
    (await project.run([], { npm_config_prefix: createTempDirectory() })).result.metrics.filter(
      ({ gates }) => gates,
    ),
  ).toMatchObject(REGRESSION);
});

test("a shared library that both builds install is refused", async () => {
  const build = "cc -shared -fPIC cost.c -o $OUT/libcost.so && cc main.c -L$OUT -lcost -o app";
  const project = createProject(build, "./app", createCFiles);
  const { result } = await project.run([], { LD_LIBRARY_PATH: project.out });
  expect(result.error?.message).toMatch(/libcost\.so.*other side wrote it/);
});

test("an ignored program that was compiled from a changed file is refused", async () => {
  const project = createProject(undefined, "cat main.c > /dev/null; app", createCFiles);
  execFileSync("sh", ["-c", "mkdir bin && cc main.c cost.c -o bin/app"], { cwd: project.root });
  const { result } = await project.run([], { PATH: `${join(project.root, "bin")}:${process.env.PATH}` });
  expect(result.error?.message).toMatch(/bin\/app.*built or installed from this project/);
});

test("a program that uses ptrace, as LeakSanitizer does, is repeated untraced", async () => {
  const project = createProject("cc -fsanitize=address main.c cost.c -o app && ./app", "./app", createCFiles);
  const { result } = await project.run();
  expect(result.metrics.filter(({ gates }) => gates)).toMatchObject(REGRESSION);
  expect(result.notes).toContainEqual(expect.stringContaining("repeated untraced"));
});
