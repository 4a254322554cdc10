import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLoadMeter } from "../../../src/system/canaries/load.ts";
import { createTempDirectory } from "../../support/paths.ts";

function createTwoCpuHost() {
  const file = join(createTempDirectory(), "stat");
  const sum = { user: 5000, idle: 9000, softirq: 10, steal: 70 };
  const addTicks = (ticks) => {
    for (const [kind, count] of Object.entries(ticks)) sum[kind] += count;
    writeFileSync(
      file,
      `cpu  ${sum.user} 0 0 ${sum.idle} 0 0 ${sum.softirq} ${sum.steal} 0 0\ncpu0 1\ncpu1 1\nintr 5\n`,
    );
  };
  addTicks({});
  const meter = createLoadMeter(file);
  const measureTrial = (ticks, ownSeconds) => {
    meter.begin();
    addTicks(ticks);
    return Object.fromEntries(meter.end(ownSeconds).map(({ name, value }) => [name, value]));
  };
  return { pass: addTicks, trial: measureTrial };
}

test("other load leaves out our own processes and interrupts", () => {
  const { trial } = createTwoCpuHost();
  expect(trial({ user: 150, idle: 20, softirq: 20, steal: 10 }, 1)).toEqual({
    "steal time": 5,
    "other load": 25,
  });
  expect(trial({ user: 98, idle: 102 }, 1)).toEqual({ "steal time": 0, "other load": 0 });
});

test("short trials add up to one reading, in which rounding cancels and the gaps do not count", () => {
  const { pass, trial } = createTwoCpuHost();
  expect(trial({ user: 11, idle: 9 }, 0.1)).toEqual({});
  pass({ user: 500 });
  expect(trial({ user: 9, idle: 11 }, 0.1)).toEqual({});
  expect(trial({ user: 10, idle: 10 }, 0.1)).toEqual({ "steal time": 0, "other load": 0 });
});

test("a system without /proc/stat gives no readings", () => {
  const meter = createLoadMeter(join(createTempDirectory(), "missing"));
  meter.begin();
  expect(meter.end(1)).toEqual([]);
});
