import { expect, test } from "vitest";
import { createBareMetalHost, findSetting, getSettingStates } from "../fake-host.ts";

const DEVICE = "/dev/nvme1n1";
const READAHEAD = "/sys/block/nvme1n1/queue/read_ahead_kb";
const tuneVolume = (host, options = {}, device = DEVICE) =>
  host.tune({ dataVolume: { device } }, { only: ["dataVolume", "readahead"], ...options });
const listCalledPrograms = (host) => host.calls().map((call) => call.split(" ")[0]);

test("a blank device is formatted once and mounted, by whichever link it is named", async () => {
  const host = createBareMetalHost();
  host.link("/dev/sdf", "nvme1n1");
  expect(getSettingStates(await tuneVolume(host, {}, "/dev/sdf"))).toEqual({
    dataVolume: "applied",
    readahead: "applied",
  });
  expect(host.read(READAHEAD)).toBe("16");
  await host.restore();
  expect(host.read(READAHEAD)).toBe("128");
  await tuneVolume(host);
  expect(listCalledPrograms(host)).toEqual(["blkid", "mkfs.xfs", "mount", "umount", "blkid", "mount"]);
});

test.each([
  ["a partition table", { "/signature": "PTUUID=1\nPTTYPE=gpt" }, /holds a partition table/],
  ["an encrypted volume", { "/signature": "TYPE=crypto_LUKS" }, /holds crypto_LUKS/],
  ["a mount elsewhere", { "/proc/mounts": `${DEVICE} /srv xfs rw 0 0` }, /already mounted on \/srv/],
  [
    "another disk on the mount point",
    { "/proc/mounts": "/dev/sdz /data xfs rw 0 0" },
    /sdz is already mounted/,
  ],
  ["files in the mount point", { "/data/orders.db": "x" }, /a mount would hide/],
  ["blkid failing", { "/refuse-blkid": "" }, /blkid says no/],
])("nothing is formatted, mounted or unmounted with %s, even for a new volume", async (_, files, reason) => {
  const host = createBareMetalHost(files);
  const setting = findSetting(await tuneVolume(host, { newVolume: true }), "dataVolume");
  expect(setting).toMatchObject({ state: "failed", reason: expect.stringMatching(reason) });
  await host.restore();
  expect(listCalledPrograms(host).filter((name) => name !== "blkid")).toEqual([]);
});

test("one non-zero byte prevents formatting, unless the volume is declared new", async () => {
  const content = Buffer.alloc(9_000_000);
  content[5_000_001] = 1;
  const host = createBareMetalHost({ [DEVICE]: content });
  expect(findSetting(await tuneVolume(host), "dataVolume").reason).toMatch(/is not blank/);
  expect(listCalledPrograms(host)).toEqual(["blkid"]);
  expect(getSettingStates(await tuneVolume(host, { newVolume: true })).dataVolume).toBe("applied");
});

test("a file that is not a block device is rejected", async () => {
  const host = createBareMetalHost({ "/home/empty": Buffer.alloc(10) });
  expect(findSetting(await tuneVolume(host, {}, "/home/empty"), "dataVolume").reason).toMatch(
    /not a block device/,
  );
  expect(host.calls()).toEqual([]);
});

test("a partition's readahead is its disk's", async () => {
  const host = createBareMetalHost({
    "/sys/block/nvme1n1/nvme1n1p2/size": 1,
    "/proc/mounts": `${DEVICE}p2 /data xfs rw 0 0`,
  });
  await host.tune({ readahead: { sectors: 64 } }, { only: ["readahead"] });
  expect(host.read(READAHEAD)).toBe("32");
});

test("a busy mount is reported, and restored on the next attempt", async () => {
  const host = createBareMetalHost({ "/refuse-umount": "" });
  await tuneVolume(host);
  const report = await host.restore();
  expect(report.outcome).toBe("failed");
  expect(findSetting(report, "dataVolume").reason).toBe("not restored: umount failed: umount says no");
  host.remove("/refuse-umount");
  expect((await host.restore()).outcome).toBe("done");
  expect(host.read("/proc/mounts")).not.toContain("/data");
});
