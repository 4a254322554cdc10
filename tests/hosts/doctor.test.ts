import { expect, test } from "vitest";
import { computeCanaryNoise, createTuningAdvice } from "../../src/system/doctor.ts";
import { createBareMetalHost } from "./fake-host.ts";

test("doctor shows the host, its tuning settings and its canaries, and changes nothing", async () => {
  const host = createBareMetalHost({ "/proc/sys/kernel/osrelease": "6.1.0-test" });
  const before = host.snapshot();
  const { code, stdout } = await host.cli("doctor", "--seconds", "1", "--json", "doctor.json");
  expect(code).toBe(0);
  expect(stdout).toMatch(/Kernel +6\.1\.0-test[\s\S]*noSmt +off[\s\S]*CPU loop +\d[\s\S]*tune --only noSmt/);
  expect(stdout).toMatch(/Native profiling +unavailable[\s\S]*perf is not installed/);
  expect(JSON.parse(host.read("/doctor.json")).canaries[0].median).toBeGreaterThan(0);
  expect([host.snapshot(), host.calls()]).toEqual([before, []]);
});

test("the advice names what is noisy, and only that", () => {
  const createReadings = (disk, load) => [
    { name: "CPU loop", unit: "us", value: 50 },
    { name: "disk streaming", unit: "MB/s", value: disk },
    { name: "steal time", unit: "%", value: 0 },
    { name: "other load", unit: "%", value: load },
  ];
  const noise = computeCanaryNoise([
    createReadings(80, 40),
    createReadings(100, 50),
    createReadings(110, 50),
  ]);
  expect(noise.map(({ range }) => range)).toEqual([0, 0.3, null, null]);
  expect(createTuningAdvice([{ name: "noTurbo", state: "unsupported" }], noise)).toEqual([
    expect.stringContaining("Other processes use 50%"),
    expect.stringContaining("10%: disk streaming."),
    expect.stringContaining("provisioned IOPS"),
  ]);
  expect(
    createTuningAdvice([], computeCanaryNoise([createReadings(100, 1), createReadings(101, 0)])),
  ).toEqual([]);
});
