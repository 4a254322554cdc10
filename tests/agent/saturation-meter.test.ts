import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { SaturationMeter } from "../../src/agent/platform/linux/saturation-meter.ts";

async function measureUtilization(command: string) {
  using child = spawn("bash", ["-c", command]);
  const meter = new SaturationMeter(() => [child.pid as number]);
  await sleep(700);
  const { busySeconds, sampledSeconds } = meter.stop();
  return busySeconds / sampledSeconds;
}

test("one spinning thread is far closer to saturation than a sleeping one, whatever the host's load", async () => {
  const [spinning, sleeping] = await Promise.all(
    ["while :; do :; done", "exec sleep 60"].map(measureUtilization),
  );
  expect(spinning).toBeGreaterThan(sleeping);
  expect(spinning).toBeGreaterThan(0.3);
});
