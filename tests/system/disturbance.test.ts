import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { createRepository } from "../support/repository.ts";

const createWorkCommand = (megabytes: number) => `head -c ${megabytes}000000 /dev/zero | sha1sum`;

function createProject(budget: string, minRounds: number) {
  const tasks = { hash: { run: ". ./work.sh", minRounds } };
  return createRepository({ "noisegate.yml": { budget, tasks }, "work.sh": createWorkCommand(100) });
}

/** Keeps every CPU busy for 1 s in every 3. */
function startCpuLoad() {
  const script = "setInterval(() => { for (const end = Date.now() + 1000; Date.now() < end; ); }, 3000)";
  const loadProcesses = Array.from({ length: 2 * availableParallelism() }, () =>
    spawn(process.execPath, ["-e", script]),
  );
  onTestFinished(() => {
    for (const loadProcess of loadProcesses) loadProcess.kill();
  });
}

test("under intermittent CPU load, unchanged code is not a regression and the disturbance is named", async () => {
  startCpuLoad();
  const { code, stdout, result } = await createProject("15s", 20).run();
  expect([0, 3]).toContain(code);
  expect(result.health?.disturbances.join()).toMatch(/on local/);
  expect(stdout).toMatch(/Machine: .*(other load|CPU loop|sleep wake-up)/);
});

test("a slower patch that leaves a busy process behind is not excused by the load it causes", async () => {
  const project = createProject("2m", 1);
  project.write({ "work.sh": `(setsid yes > /dev/null &); ${createWorkCommand(300)}` });
  const { code, result } = await project.run();
  expect(code).toBe(1);
  expect(result.health?.disturbances[0]).toMatch(/^the patch left a process running .*: yes, in /);
});
