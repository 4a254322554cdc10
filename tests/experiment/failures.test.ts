import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { findLeakedProcesses, SPAWN_DAEMON } from "../support/processes.ts";
import { createReportCommand, createRepository, SCRIPTED } from "../support/repository.ts";

/** Both sides run task.sh, which works on the base. */
function createProjectWithPatchScript(script: string, task: object = {}, top: object = {}) {
  const tasks = { load: { run: ". ./task.sh", format: "json", ...task } };
  const project = createRepository({
    "noisegate.yml": { ...top, tasks },
    "task.sh": createReportCommand("100"),
  });
  project.write({ "task.sh": script });
  return project;
}

/** Reports twice, and then hangs with a daemonized child process. */
const HANGS_LATER = `echo >> count; if [ $(wc -l < count) = 3 ]; then ${SPAWN_DAEMON}; sleep 600; fi; ${createReportCommand("100")}`;
const WAIT = { timeout: 30_000 };

test.each([
  ["a failing workload", "echo last words >&2; exit 3", /status 3/, "last words"],
  ["a failing line before the last", `false\n${createReportCommand("100")}`, /status 1/, undefined],
  ["a failure early in a pipeline", `false | cat\n${createReportCommand("100")}`, /status 1/, undefined],
  ["a command that kills its group", "kill 0", /SIGTERM.*kill 0/, undefined],
  ["a crash", "echo about to; sh -c 'kill -SEGV $$'", /SIGSEGV/, "about to"],
  ["no metrics", "echo nothing here", /no json results|JSON/i, "nothing here"],
  ["a negative time", createReportCommand("-1"), /below zero/, "-1"],
  ["a value that is not finite", createReportCommand("1e999"), /finite/, "1e999"],
])("%s is an error with its task, side, round and output", async (_, script, message, output) => {
  const { code, stderr, result } = await createProjectWithPatchScript(script).run();
  expect(code).toBe(2);
  expect(result.error).toMatchObject({ task: "load", side: "patch", round: 1 });
  expect(result.error?.message).toMatch(message);
  if (output) expect(stderr).toContain(output);
  expect(stderr).not.toMatch(/\n\s+at /);
});

test("a unit is converted between sides where it can be, and is an error where it cannot", async () => {
  expect(
    (await createProjectWithPatchScript(createReportCommand("1000").replace("ms", "us")).run()).code,
  ).toBe(0);
  const { code, result } = await createProjectWithPatchScript(
    createReportCommand("100").replace("ms", "ops/s"),
  ).run();
  expect(code).toBe(2);
  expect(result.error?.message).toMatch(/cannot be compared/);
});

test("a failing build names its side and shows its output", async () => {
  const project = createRepository({ "noisegate.yml": { build: "cat source", tasks: { load: SCRIPTED } } });
  project.write({ source: "" });
  const { code, result } = await project.run();
  expect(code).toBe(2);
  expect(result.error).toMatchObject({ side: "base", output: expect.stringContaining("No such file") });
});

test("a failing build leaves the files that its output names", async () => {
  const build = 'echo unlicensed >report.txt; echo "$PWD/report.txt"; false';
  const { result } = await createRepository({ "noisegate.yml": { build, tasks: { load: SCRIPTED } } }).run();
  expect(readFileSync(result.error.output.trim(), "utf8")).toBe("unlicensed\n");
});

test.each(["1", "2", "3"])(
  "where both sides are broken the patch is blamed, in any order (seed %s)",
  async (seed) => {
    const { result } = await createProjectWithPatchScript("", { run: "false" }).run(["--seed", seed]);
    expect(result.error?.side).toBe("patch");
  },
);

test("a bad config is an error result with the file and line", async () => {
  const { code, stderr, result } = await createRepository({ "noisegate.yml": "taks: {}" }).run();
  expect([code, result.verdict]).toEqual([2, "error"]);
  expect(stderr).toContain("noisegate.yml:1:1");
});

test("a hang is ended with its whole process tree, cleaned up after, and the samples so far are kept", async () => {
  const project = createProjectWithPatchScript(HANGS_LATER, {
    timeout: "3s",
    cleanup: "echo >> count.cleanup; cp count.cleanup $OUT",
  });
  const { code, result } = await project.run();
  expect(code).toBe(2);
  expect(result.error).toMatchObject({ round: 3, message: expect.stringContaining("raise `timeout`") });
  expect(result.rounds).toHaveLength(2);
  expect(readFileSync(join(project.out, "count.cleanup"), "utf8")).toBe("\n\n\n");
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("Ctrl-C ends the whole process tree and keeps the samples so far", async () => {
  const project = createProjectWithPatchScript(HANGS_LATER);
  const { child, ended } = project.start();
  await vi.waitUntil(() => project.lines("pids").length, WAIT);
  child.kill("SIGINT");
  const { code, result } = await ended;
  expect([code, result.error?.message]).toEqual([2, "The run was interrupted."]);
  expect(result.rounds).toHaveLength(2);
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("a run that is killed outright leaves no process, and its rounds are in the journal", async () => {
  const project = createProjectWithPatchScript(HANGS_LATER);
  const logs = join(project.out, "logs");
  const { child } = project.start(["--logs", logs]);
  await vi.waitUntil(() => project.lines("pids").length, WAIT);
  child.kill("SIGKILL");
  await vi.waitUntil(() => findLeakedProcesses(project.lines("pids")).length === 0, WAIT);
  expect(project.lines("logs/rounds.jsonl")).toHaveLength(3);
});

test("an agent that is killed outright leaves no process, and the run says so", async () => {
  const project = createProjectWithPatchScript(`${SPAWN_DAEMON}; kill -KILL $PPID; sleep 600`);
  const { code, result } = await project.run();
  expect([code, result.error?.message]).toEqual([2, expect.stringContaining("Lost the agent")]);
  await vi.waitUntil(() => findLeakedProcesses(project.lines("pids")).length === 0, WAIT);
});

test("a slower patch that leaves a busy process behind is caught, and the process is ended and named", async () => {
  const project = createProjectWithPatchScript(
    `(setsid yes > /dev/null & echo $! >> $OUT/pids); sleep 0.1; ${createReportCommand("200")}`,
  );
  const { code, result } = await project.run();
  expect(code).toBe(1);
  expect(result.health?.disturbances[0]).toMatch(/^the patch left a process running .*: yes, in /);
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("a workload that reads standard input gets none, and unbounded output does not fill the disk", async () => {
  const run = "cat; for n in 1 2 3 4 5 6; do head -c 17000000 /dev/zero; sleep 0.2; done; false";
  const project = createRepository({ "noisegate.yml": { tasks: { loud: { run } } } });
  const logs = join(project.out, "logs");
  const { result } = await project.run(["--logs", logs]);
  expect(result.error?.message).toContain("status 1");
  const sizes = readdirSync(logs, { recursive: true }).map((name) => statSync(join(logs, String(name))).size);
  expect(Math.max(...sizes)).toBeLessThan(6 * 17_000_000);
});

test("a closed output pipe affects neither the verdict nor the result", async () => {
  const { child, ended } = createProjectWithPatchScript(createReportCommand("100")).start();
  for (const stream of [child.stdout, child.stderr]) stream.destroy();
  expect(await ended).toMatchObject({ code: 0, result: { verdict: "pass" } });
});

test("a metric with no direction is named", async () => {
  const task = { run: "echo BenchmarkGet 100 5 ns/op 3 widgets", format: "go" };
  const { result } = await createProjectWithPatchScript("", task).run();
  expect(result.notes).toEqual([expect.stringContaining('"widgets"')]);
});

test("a unit that the patch changes is an error of the patch, whichever side runs first", async () => {
  const run = `echo $PWD >> $OUT/order-$SEED; ${createReportCommand("100").replace("ms", "$(cat unit)")}`;
  const project = createRepository({
    "noisegate.yml": { tasks: { load: { run, format: "json" } } },
    unit: "ms",
  });
  project.write({ unit: "ops/s" });
  for (const SEED of ["1", "3"]) {
    const { result } = await project.run(["--seed", SEED], { SEED });
    expect(result.error).toMatchObject({
      side: "patch",
      message: expect.stringContaining("cannot be compared"),
    });
  }
  expect(project.lines("order-1")[0]).not.toBe(project.lines("order-3")[0]);
});

test("a report on standard error gets the advice to redirect it", async () => {
  const { result } = await createProjectWithPatchScript(`${createReportCommand("100")} >&2`).run();
  expect(result.error?.message).toContain("2>&1");
});
