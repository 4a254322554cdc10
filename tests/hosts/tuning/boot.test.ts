import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { CPU, createBareMetalHost, findSetting } from "../fake-host.ts";

const DROP_IN = "/etc/default/grub.d/zz-noisegate.cfg";
const tuneIdlePoll = (host, options = {}) =>
  host.tune({ idlePoll: "required" }, { only: ["idlePoll"], ...options });

test("with grubby, idle=poll waits for a reboot, and so does its restore", async () => {
  const host = createBareMetalHost({}, ["grubby"]);
  expect((await tuneIdlePoll(host)).outcome).toBe("reboot");
  expect(findSetting(await tuneIdlePoll(host), "idlePoll").state).toBe("pending-reboot");
  host.reboot("idle=poll");
  expect(await tuneIdlePoll(host)).toMatchObject({ outcome: "done", knobs: [{ state: "applied" }] });
  expect((await host.restore()).outcome).toBe("reboot");
  expect(host.calls()).toEqual([
    "grubby --update-kernel=ALL --args=idle=poll",
    "grubby --update-kernel=ALL --remove-args=idle=poll",
  ]);
});

test("restore reinstates the idle= value that grubby replaced", async () => {
  const host = createBareMetalHost({ "/proc/cmdline": "ro idle=nomwait" }, ["grubby"]);
  await tuneIdlePoll(host);
  expect((await host.restore()).outcome).toBe("done");
  expect(host.calls().at(-1)).toBe("grubby --update-kernel=ALL --args=idle=nomwait");
});

test("the GRUB drop-in adds to the parameters that are there", async () => {
  const host = createBareMetalHost({ "/boot/grub/grub.cfg": "" }, ["update-grub"]);
  await tuneIdlePoll(host);
  const script = `GRUB_CMDLINE_LINUX=quiet; . .${DROP_IN}; printf %s "$GRUB_CMDLINE_LINUX"`;
  expect(execFileSync("sh", ["-c", script], { cwd: host.root, encoding: "utf8" })).toBe("quiet idle=poll");
  await host.restore();
  expect(host.read(DROP_IN)).toBeUndefined();
  expect(host.calls().map((call) => call.trim())).toEqual(["update-grub", "update-grub"]);
});

test("the run-time equivalent is used if the parameter is missing after a reboot", async () => {
  const host = createBareMetalHost({}, ["grubby"]);
  await tuneIdlePoll(host);
  host.reboot();
  expect(await tuneIdlePoll(host)).toMatchObject({ outcome: "done", knobs: [{ state: "applied" }] });
  expect(host.calls()).toHaveLength(1);
});

test("with no equivalent either, it fails instead of asking for another reboot", async () => {
  const host = createBareMetalHost({}, ["grubby"]);
  host.remove(CPU);
  await tuneIdlePoll(host);
  host.reboot();
  expect(await tuneIdlePoll(host)).toMatchObject({
    outcome: "failed",
    knobs: [{ reason: "the host rebooted without idle=poll" }],
  });
});

test("a failed boot loader update requests no reboot", async () => {
  const host = createBareMetalHost({ "/boot/grub/grub.cfg": "", "/refuse-update-grub": "" }, ["update-grub"]);
  expect((await tuneIdlePoll(host)).outcome).toBe("failed");
  expect(host.read(DROP_IN)).toBeUndefined();
});

test("--no-reboot does not change the boot loader", async () => {
  const host = createBareMetalHost({}, ["grubby"]);
  expect(findSetting(await tuneIdlePoll(host, { reboot: false }), "idlePoll").state).toBe("applied");
  expect(host.calls()).toEqual([]);
});
