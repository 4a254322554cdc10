import { readdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { createBoundedTimer } from "../../../src/system/canaries/disk.ts";
import { createRotation } from "../../../src/system/canaries/rotation.ts";
import { openCanaries } from "../../../src/system/canaries/suite.ts";
import { createDiskDirectory } from "../../support/disk.ts";

const OTHERS = [
  "CPU loop",
  "no-op",
  "sleep wake-up",
  "memory bandwidth",
  "loopback round trip",
  "loopback bandwidth",
];
const DISK = ["disk write latency", "disk random reads", "disk streaming"];
const getNames = (readings) => readings.map(({ name }) => name);

async function openSuite(directory) {
  const suite = await openCanaries({ directory });
  onTestFinished(() => suite.close());
  return suite;
}

test("every canary gives a positive reading, and no file is left", async () => {
  const directory = createDiskDirectory();
  const suite = await openSuite(directory);
  const readings = await suite.run(Number.POSITIVE_INFINITY);
  expect(suite.notes).toEqual([]);
  expect(getNames(readings).sort()).toEqual([...OTHERS, ...DISK].sort());
  expect(readings.filter(({ value }) => !(value > 0 && Number.isFinite(value)))).toEqual([]);
  expect(readdirSync(directory)).toEqual([]);
});

test("a directory on a tmpfs gets a note instead of disk figures", async () => {
  const suite = await openSuite("/dev/shm");
  expect(suite.notes).toEqual([expect.stringContaining("/dev/shm")]);
  expect(getNames(await suite.run(Number.POSITIVE_INFINITY))).toEqual(OTHERS);
});

test("a disk that hangs reads as slow, and is given no more work until it answers", async () => {
  const time = createBoundedTimer();
  let answer: (value?: unknown) => void;
  const operation = vi.fn(
    () =>
      new Promise((resolve) => {
        answer = resolve;
      }),
  );
  expect([await time(operation), await time(operation)]).toEqual([0.25, 0.25]);
  expect(operation).toHaveBeenCalledTimes(1);
  answer();
  await new Promise(setImmediate);
  await expect(time(() => Promise.reject(new Error("asked again")))).rejects.toThrow("asked again");
});

function createScriptedRotation(costs) {
  const clock = { now: 0 };
  const [first, ...others] = Object.entries(costs).map(([name, ms]) => ({
    name,
    measure: () => (clock.now += ms),
  }));
  return { clock, run: createRotation(first, others, () => clock.now) };
}

test("small allowances accumulate, the first canary always runs first, and the rest run round-robin", async () => {
  const { run } = createScriptedRotation({ cpu: 3, a: 3, b: 3 });
  const passes = [];
  for (let trial = 0; trial < 9; trial++) passes.push(getNames(await run(0.002)).join());
  expect(passes).toEqual(["", "", "cpu,a", "", "", "cpu,b", "", "", "cpu,a"]);
});

test("a canary's overrun is deducted from later allowances", async () => {
  const { clock, run } = createScriptedRotation({ cpu: 3, a: 3, slow: 250 });
  await run(Number.POSITIVE_INFINITY);
  clock.now = 0;
  for (let trial = 0; trial < 1000; trial++) await run(0.005);
  expect(clock.now).toBeGreaterThan(4700);
  expect(clock.now).toBeLessThan(5260);
});
