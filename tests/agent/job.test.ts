import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { isAlive } from "../../src/agent/platform/linux/proc.ts";
import { Scopes } from "../../src/agent/scopes.ts";
import { createTempDirectory } from "../support/paths.ts";

const scopes = new Scopes();

async function runCommand(command: string) {
  const cwd = createTempDirectory();
  const job = await scopes.add({ command, cwd, env: {}, scope: "test", log: join(cwd, "log") });
  const outcome = await job.run(60);
  await scopes.terminate([job]);
  return { ...outcome, atGate: await job.waiting, output: readFileSync(job.spec.log, "utf8") };
}

test("a single program runs in the process that waited at the start barrier, so that no fork is timed", async () => {
  const { output, atGate } = await runCommand("readlink /proc/self 2> /dev/null\n");
  expect(Number(output)).toBe(atGate);
});

test.each([
  ["cat /dev/null; echo second", "second\n", 0],
  ["cat /dev/null\necho second", "second\n", 0],
  ["cat /dev/null && echo second", "second\n", 0],
  ["env false | cat", "", 1],
  ["WORD=set printenv WORD", "set\n", 0],
  ["exit 7", "", 7],
  ["sh -c 'kill -SEGV $$'", "", 139],
])("%j runs as it would in a shell", async (command, output, status) => {
  expect(await runCommand(command)).toMatchObject({ output, status });
});

test("the memory of a program that replaces the shell counts while it has children", async () => {
  const script = `child_process.spawn("sleep", ["0.7"]); globalThis.held = Buffer.alloc(2e8, 1)`;
  expect((await runCommand(`exec node -e '${script}; setTimeout(() => {}, 500)'`)).peakBytes).toBeGreaterThan(
    2e8,
  );
});

test("jobs that reuse a shell keep their output, CPU time and leaked processes apart", async () => {
  const cwd = createTempDirectory();
  const log = join(cwd, "log");
  const runReusing = async (command: string, env = {}, isPinned = false) => {
    const job = await scopes.add({ command, cwd, env, scope: "reuse", log, isPinned, reusesShell: true });
    const { status, cpuSeconds } = await job.run(60);
    const leaked = job.listProcesses();
    await scopes.terminate([job]);
    return { shell: job.leader, status, cpuSeconds, leaked, output: readFileSync(log, "utf8") };
  };
  const first = await runReusing(
    "setsid sleep 60 & echo 'first ü'; node -e 'while (process.cpuUsage().user < 1e5);'; exit 3",
  );
  expect(first).toMatchObject({ status: 3, output: "first ü\n", leaked: [expect.any(Number)] });
  expect(first.leaked.filter(isAlive)).toEqual([]);

  const second = await runReusing("echo 'second ü'\n");
  expect(second).toMatchObject({ shell: first.shell, status: 0, output: "second ü\n", leaked: [] });
  expect(second.cpuSeconds).toBeLessThan(first.cpuSeconds / 2);

  const third = await runReusing("echo $WORD", { WORD: "third" });
  expect(third.output).toBe("third\n");
  // The pinned shell replaces the log that the idle, unpinned shell has open.
  await runReusing("echo pinned", {}, true);
  expect((await runReusing("echo $WORD", { WORD: "third" })).output).toBe("third\n");
  scopes.idleShells.clear();
  await vi.waitFor(() => expect([first.shell, third.shell].filter(isAlive)).toEqual([]), 30_000);
});
