import { expect, test } from "vitest";
import { getSettingStates } from "../hosts/fake-host.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createGuest } from "./qemu/guest.ts";

const TUNED = {
  online: "0,2",
  smt: "off",
  hugePages: "always madvise [never]",
  readahead: "16",
  mount: expect.stringMatching(/^\/dev\/nvme0n2 \/data xfs \S*noatime/),
};
const APPLIED = {
  noSmt: "applied",
  oneSocket: "applied",
  hugePages: "applied",
  dataVolume: "applied",
  readahead: "applied",
};

test("a real kernel is tuned, rebooted into idle=poll, read back and restored", async () => {
  const guest = createGuest(createTempDirectory());

  const first = await guest.boot("");
  const { untuned, tune } = first.steps;
  expect(untuned, first.console).toMatchObject({ online: "0-7", smt: "on", mount: "", polling: "0" });
  expect(tune, first.console).toMatchObject({ ...TUNED, code: "4", nextBoot: "idle=poll" });
  expect(getSettingStates(tune.report)).toMatchObject({
    ...APPLIED,
    idlePoll: "pending-reboot",
    fixedFrequency: "unsupported",
    noTurbo: "unsupported",
  });

  const second = await guest.boot(tune.nextBoot);
  const { retune, doctor, restore } = second.steps;
  expect(retune, second.console).toMatchObject({
    ...TUNED,
    code: "0",
    polling: "1",
    kept: "from the first boot",
  });
  expect(doctor.report.fingerprint).toMatchObject({
    cpus: 2,
    knobs: { ...APPLIED, idlePoll: "applied", shallowCStates: "applied" },
  });
  expect(doctor.report.canaries.map(({ name }) => name)).toContain("disk random reads");
  expect(restore, second.console).toMatchObject({ ...untuned, polling: "1", code: "4" });
});
