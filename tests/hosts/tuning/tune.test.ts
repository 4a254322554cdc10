import { expect, test } from "vitest";
import { SETTING_NAMES } from "../../../src/config/tuning-options.ts";
import { tuningProfileSchema } from "../../../src/config/tuning-schema.ts";
import { readFingerprint } from "../../../src/system/fingerprint.ts";
import { JOURNAL_PATH } from "../../../src/system/tuning/journal.ts";
import { checkRequiredSettings } from "../../../src/system/tuning/required.ts";
import { CPU, createBareMetalHost, findSetting, getSettingStates, THP } from "../fake-host.ts";

const PROFILE = { dataVolume: { device: "/dev/nvme1n1" } };
const createUniformStates = (state) => Object.fromEntries(SETTING_NAMES.map((name) => [name, state]));

test("every setting is applied, a second tune does nothing, and restore reverts every file", async () => {
  const host = createBareMetalHost();
  const before = host.snapshot();
  expect(getSettingStates(await host.tune(PROFILE))).toEqual(createUniformStates("applied"));
  expect(readFingerprint(host.root).knobs).toEqual(createUniformStates("applied"));
  expect((await host.tune(PROFILE)).knobs.flatMap((setting) => setting.steps)).toEqual([]);
  expect(getSettingStates(await host.restore())).toEqual(createUniformStates("off"));
  expect(host.snapshot()).toEqual(before);
});

test("a dry run lists the steps of a tune or a restore, and touches nothing", async () => {
  const host = createBareMetalHost({}, ["grubby"]);
  const before = host.snapshot();
  const report = await host.tune(PROFILE, { dryRun: true });
  expect(report.knobs.filter((setting) => setting.steps.length === 0)).toEqual([]);
  expect([report.outcome, host.snapshot(), host.calls()]).toEqual(["done", before, []]);
  await host.tune({}, { only: ["noSmt"] });
  const tuned = host.snapshot();
  expect(findSetting(await host.restore({ dryRun: true }), "noSmt").steps).toEqual([
    `set ${CPU}/smt/control to on`,
  ]);
  expect(host.snapshot()).toEqual(tuned);
});

// idlePoll implies shallowCStates, and readahead needs the data volume.
test.each(SETTING_NAMES.filter((name) => name !== "shallowCStates"))(
  "%s can be switched off alone",
  async (name) => {
    const host = createBareMetalHost();
    await host.tune(PROFILE);
    await host.tune({ ...PROFILE, [name]: false });
    const lost = Object.entries(readFingerprint(host.root).knobs).filter(([, state]) => state !== "applied");
    expect(lost.map(([setting]) => setting)).toEqual(name === "dataVolume" ? [name, "readahead"] : [name]);
  },
);

test("the original values survive a tune with other options", async () => {
  const host = createBareMetalHost();
  await host.tune({}, { only: ["hugePages"] });
  await host.tune({ hugePages: { mode: "madvise" } }, { only: ["hugePages"] });
  await host.restore();
  expect(host.read(`${THP}/enabled`)).toBe("always");
});

test("concurrent tunes preserve the original values", async () => {
  const host = createBareMetalHost();
  const before = host.snapshot();
  await Promise.all([host.tune(PROFILE), host.tune(PROFILE)]);
  await host.restore();
  expect(host.snapshot()).toEqual(before);
});

test("after a reboot, restore removes the drop-ins and leaves the new boot's settings", async () => {
  const host = createBareMetalHost();
  await host.tune({}, { only: ["hugePages", "fileLimits"] });
  host.reboot();
  host.write({ [`${THP}/enabled`]: "madvise" });
  await host.restore();
  expect(host.read(`${THP}/enabled`)).toBe("madvise");
  expect(host.read("/etc/security/limits.d/99-noisegate.conf")).toBeUndefined();
});

test("a setting that does not read back has failed, and fails the tune only if it is required", async () => {
  const host = createBareMetalHost();
  host.remove(`${CPU}/intel_pstate/no_turbo`);
  host.link(`${CPU}/intel_pstate/no_turbo`, "/dev/null");
  const options = { only: ["noTurbo", "hugePages"] };
  const report = await host.tune({}, options);
  expect([report.outcome, getSettingStates(report)]).toEqual([
    "done",
    { noTurbo: "failed", hugePages: "applied" },
  ]);
  expect((await host.tune({ noTurbo: "required" }, options)).outcome).toBe("failed");
  expect(readFingerprint(host.root).knobs.noTurbo).toBe("failed");
});

test("a corrupt journal stops tuning and is kept, but does not stop a fingerprint", async () => {
  const host = createBareMetalHost({ [JOURNAL_PATH]: '{"entries": [' });
  const before = host.snapshot();
  await expect(host.tune()).rejects.toThrow(/tuning\.json holds this host's settings/);
  expect(host.snapshot()).toEqual(before);
  expect(readFingerprint(host.root).knobs.noSmt).toBe("off");
});

test("a parsed profile can be sent to another host as JSON", () => {
  const profile = tuningProfileSchema.parse({ ...PROFILE, noSmt: "required", noTurbo: false });
  expect(tuningProfileSchema.parse(JSON.parse(JSON.stringify(profile)))).toEqual(profile);
});

test("a run is stopped by each host that lacks a required setting, or has it with other options", async () => {
  const [tuned, untuned] = [createBareMetalHost(), createBareMetalHost()];
  await tuned.tune({}, { only: ["noSmt", "hugePages"] });
  const createRequiredCheck = (profile, hosts) => () =>
    checkRequiredSettings(
      tuningProfileSchema.parse(profile),
      Object.entries(hosts).map(([name, host]) => ({ name, fingerprint: readFingerprint(host.root) })),
    );
  expect(createRequiredCheck({}, { untuned })).not.toThrow();
  expect(createRequiredCheck({ noSmt: "required", hugePages: "required" }, { tuned })).not.toThrow();
  expect(createRequiredCheck({ noSmt: "required" }, { tuned, untuned })).toThrow(
    /missing:\n {2}untuned: noSmt is off\nRun/,
  );
  expect(createRequiredCheck({ hugePages: { mode: "always", required: true } }, { tuned })).toThrow(
    "tuned: hugePages has mode=never, not mode=always",
  );
  expect(createRequiredCheck({ readahead: "required" }, { tuned })).toThrow("readahead is unsupported there");
  tuned.write({ [`${CPU}/smt/control`]: "on" });
  expect(createRequiredCheck({ noSmt: "required" }, { tuned })).toThrow("noSmt is off");
});
