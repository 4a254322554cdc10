import { describe, expect, test, vi } from "vitest";
import { readProcessState } from "../../src/agent/platform/linux/proc.ts";
import { Crosscheck } from "../../src/experiment/executors/crosscheck.ts";
import { createLockstepMode } from "../../src/experiment/executors/lockstep.ts";
import type { Result } from "../../src/result/result.ts";
import { findLeakedProcesses } from "../support/processes.ts";
import { createRepository } from "../support/repository.ts";

const SPIN = "for ((n = 0; n < 30000; n++)); do :; done";

function createLockstepProject(base: string, patch: string, task: object = {}) {
  const tasks = { work: { run: "bash work.sh", mode: "lockstep", ...task } };
  const project = createRepository({ "noisegate.yml": { tasks }, "work.sh": base });
  project.write({ "work.sh": patch });
  return project;
}

const listLockstepTimes = ({ rounds }: Result, side: string) =>
  rounds
    .filter(({ mode }) => mode === "lockstep")
    .flatMap(({ trials }) => trials.filter((trial) => trial.side === side))
    .map(({ samples }) => samples.find(({ name }) => name === "wall time")?.value ?? 0);

test("the sides alternate time slices, child processes included, and a sleep is charged in full", async () => {
  const createWorkCommand = (name: string) =>
    `setsid --wait bash -c 'for step in {1..12}; do echo ${name} >> $OUT/turns; ${SPIN.replace("30000", "5000")}; done'`;
  const project = createLockstepProject(createWorkCommand("a"), `${createWorkCommand("b")}; sleep 0.5`);
  const { code, result } = await project.run();
  expect(code).toBe(1);
  expect(project.lines("turns").join("")).toMatch(/ba{1,11}b/);
  expect(Math.min(...listLockstepTimes(result, "patch"))).toBeGreaterThan(0.5);
  expect(listLockstepTimes(result, "patch")).not.toEqual([]);
});

test("sides that cannot run together fall back to serial, and say why", async () => {
  const locked = `mkdir $OUT/lock || exit 9; ${SPIN}; rmdir $OUT/lock`;
  const { code, result } = await createLockstepProject(locked, `${locked}; sleep 0.5`, {
    cleanup: "rm -rf $OUT/lock",
  }).run();
  expect(code).toBe(1);
  expect(result.notes.join()).toMatch(/measured in serial rounds.*did not run together/);
  expect(listLockstepTimes(result, "patch")).toEqual([]);
});

test("a side's service is paused with it, and nothing stays paused when Noisegate is killed", async () => {
  const services = {
    helper: { run: "sleep 600 & echo $! >> $OUT/pids; echo up; wait", ready: { log: "up" } },
  };
  const project = createLockstepProject(`${SPIN}; ${SPIN}`, `${SPIN}; ${SPIN}`, { services });
  const { child } = project.start();
  const isAnyProcessPaused = () =>
    project.lines("pids").some((pid) => readProcessState(Number(pid))?.state === "T");
  await vi.waitUntil(isAnyProcessPaused, { timeout: 30_000, interval: 3 });
  child.kill("SIGKILL");
  await expect.poll(() => findLeakedProcesses(project.lines("pids")), { timeout: 30_000 }).toEqual([]);
});

describe("the cross-check", () => {
  const mode = createLockstepMode({ canPin: true });
  const createTrial = (seconds, cpuSeconds = seconds, maxThreadCount = 1) => ({
    usage: { seconds, cpuSeconds, maxThreadCount },
  });
  /** Each argument lists the patch's trials, as arguments of `createTrial`. The base always takes one second. */
  const createCrosscheck = (serial, lockstep) => {
    const crosscheck = new Crosscheck(mode.minSerialRounds);
    const createRound = (patch) => ({ base: createTrial(1), patch: createTrial(...patch) });
    for (const round of serial.map(createRound)) crosscheck.addSerialRound(round);
    crosscheck.interleaved.push(...lockstep.map(createRound));
    return crosscheck;
  };
  const findDiscrepancy = (serial, lockstep) => mode.findDiscrepancy(createCrosscheck(serial, lockstep));

  test("reports a discrepancy when blocking, deadline-bound work or a change is missing", () => {
    expect(findDiscrepancy([[1.25, 1]], [[1.1, 1]])).toMatch(/patch waits/);
    expect(findDiscrepancy([[1.5]], [[1.25]])).toMatch(/runs until a deadline/);
    expect(findDiscrepancy([[1]], [[1.2]])).toMatch(/different change/);
  });

  test("accepts lockstep once one serial round agrees, since the others may be noise", () => {
    expect(findDiscrepancy([[1.5], [1.26]], [[1.25]])).toBeUndefined();
  });

  test("lets a large change differ by a fraction of its size", () => {
    expect(findDiscrepancy([[2]], [[2.15]])).toBeUndefined();
    expect(findDiscrepancy([[2]], [[2.4]])).toMatch(/different change/);
  });

  test("tolerates one clock tick of CPU time in a side that is mostly blocked", () => {
    expect(findDiscrepancy([[1, 0.02]], [[1, 0.03]])).toBeUndefined();
  });

  test("repeats both kinds of round before it falls back, since the lockstep round may be the disturbed one", () => {
    const crosscheck = createCrosscheck([[1], [1]], [[1.5]]);
    expect([crosscheck.isSerialRoundDue(false), crosscheck.isSerialRoundDue(true)]).toEqual([false, true]);
    while (crosscheck.isSerialRoundDue(true)) crosscheck.addSerialRound(crosscheck.serial[0]);
    expect(crosscheck.isConclusive()).toBe(false);
    while (!crosscheck.isConclusive()) crosscheck.interleaved.push(crosscheck.serial[0]);
    expect([crosscheck.serial.length, crosscheck.interleaved.length]).toEqual([5, 4]);
    expect(mode.findDiscrepancy(crosscheck)).toBeUndefined();
  });

  test("pins the sides to one CPU only if each saturates exactly one", () => {
    const isPinned = (...trial) => mode.getScheduling(createCrosscheck([trial], [])).isPinned;
    expect(isPinned(1)).toBe(true);
    expect(isPinned(1, 1.5)).toBe(false);
    expect(isPinned(1, 0.5)).toBe(false);
    expect(isPinned(1, 1, 4)).toBe(false);
  });
});
