import { expect, test } from "vitest";
import { CPU, createBareMetalHost, getSettingStates } from "../fake-host.ts";

test("a boot script is told to reboot by exit code 4, and gets 0 afterwards", async () => {
  const host = createBareMetalHost({ "/profile.yml": "noTurbo: false\nidlePoll: required" }, ["grubby"]);
  const args = ["--profile", "profile.yml", "--data-device", "/dev/nvme1n1"];
  const first = await host.cli("tune", ...args);
  expect(first).toMatchObject({
    code: 4,
    stdout: expect.stringMatching(/idlePoll \(required\) +pending reboot/),
  });
  host.reboot("idle=poll");
  const second = await host.cli("tune", ...args, "--json", "-");
  expect(second.code).toBe(0);
  expect(getSettingStates(JSON.parse(second.stdout))).toMatchObject({
    idlePoll: "applied",
    dataVolume: "applied",
    noTurbo: "off",
  });
});

test("the profile comes from noisegate.yml, and a required setting that fails gives exit code 2", async () => {
  const host = createBareMetalHost({
    "/noisegate.yml": "budget: 1m\ntuning:\n  noUpdates: required",
    "/refuse-systemctl": "",
  });
  const { code, stdout } = await host.cli("tune", "--only", "noUpdates");
  expect(code).toBe(2);
  expect(stdout).toMatch(/noUpdates \(required\) +failed +systemctl failed: systemctl says no/);
});

test.each([
  ["noSMT: true", /profile.yml:1:1: noSMT: unknown key.*noSmt/],
  ["noSmt: off", /profile.yml:1:1: noSmt: .*required/],
  ["hugePages:\n  mode: nevr", /profile.yml:2:3: hugePages.mode: .*never/],
])("the profile %j is rejected before anything changes", async (text, message) => {
  const host = createBareMetalHost({ "/profile.yml": text });
  expect(await host.cli("tune", "--profile", "profile.yml")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
  expect(host.read(`${CPU}/smt/control`)).toBe("on");
});

test("a misspelt `tuning` key is rejected instead of enabling every setting", async () => {
  const host = createBareMetalHost({ "/noisegate.yml": "tunning:\n  noSmt: false" });
  expect(await host.cli("tune")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/tunning: unknown key.*tuning/),
  });
  expect(host.read(`${CPU}/smt/control`)).toBe("on");
});

test("restore works after tune was killed halfway", async () => {
  const host = createBareMetalHost({ "/crash-in-systemctl": "" });
  const before = host.snapshot();
  expect((await host.cli("tune")).code).toBeNull();
  expect(host.read(`${CPU}/smt/control`)).toBe("off");
  host.remove("/crash-in-systemctl");
  expect(await host.cli("tune", "--restore")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/noSmt +restored/),
  });
  expect(host.snapshot()).toEqual(before);
});
