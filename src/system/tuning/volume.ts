import { constants } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import type { SystemFiles } from "../system-files.ts";
import { runProgram } from "./programs.ts";
import { findMount, getKernelDeviceName, isDeviceMount, listMounts } from "./settings/storage.ts";

const BLKID_FOUND_NOTHING = 2;
const SCAN_BYTES = 4 * 2 ** 20;
/** By default, ext4 initializes its inode tables in the background for minutes after the first mount. */
const EAGER_OPTIONS: Readonly<Record<string, string[]>> = {
  ext4: ["-E", "lazy_itable_init=0,lazy_journal_init=0"],
};

interface Volume {
  device: string;
  mount: string;
  filesystem: string;
}

/**
 * Mounts the device's existing file system, or creates one if the device contains only zeros.
 * `isNew` skips only the check for zeros, since a new EBS volume may read as random bytes.
 */
export async function mountVolume(files: SystemFiles, volume: Volume, isNew: boolean): Promise<void> {
  const { device, mount, filesystem } = volume;
  requireUnusedDeviceAndMountPoint(files, volume);
  const found = await runProgram(files, ["blkid", "-p", "-o", "export", device], [BLKID_FOUND_NOTHING]);
  const signature = /^PTTYPE=/m.test(found) ? "a partition table" : /^TYPE=(.*)/m.exec(found)?.[1];
  if (signature === undefined) {
    if (!isNew && !(await containsOnlyZeros(files.resolvePath(device)))) {
      throw new Error(
        `${device} has no file system but is not blank, so it was not changed. If you have just created it, pass --new-volume`,
      );
    }
    await runProgram(files, [`mkfs.${filesystem}`, "-q", ...(EAGER_OPTIONS[filesystem] ?? []), device]);
  } else if (!/^(xfs|ext[234]|btrfs)$/.test(signature)) {
    throw new Error(
      `${device} holds ${signature}, so it was not changed. Name a blank device, or one with a file system`,
    );
  }
  await mkdir(files.resolvePath(mount), { recursive: true });
  await runProgram(files, ["mount", "-o", "noatime", device, mount]);
}

/** Unmounts `mount` only if `device` is mounted there. */
export async function unmountVolume(
  files: SystemFiles,
  { device, mount }: Omit<Volume, "filesystem">,
): Promise<void> {
  const mounted = findMount(files, mount);
  if (mounted && isDeviceMount(files, mounted, device)) await runProgram(files, ["umount", mount]);
}

function requireUnusedDeviceAndMountPoint(files: SystemFiles, { device, mount }: Volume): void {
  if (!files.has(device) || !files.has(`/sys/class/block/${getKernelDeviceName(files, device)}`)) {
    throw new Error(`${device} is not a block device. \`lsblk\` lists them`);
  }
  const conflict =
    findMount(files, mount) ?? listMounts(files).find((other) => isDeviceMount(files, other, device));
  if (conflict) throw new Error(`${conflict.device} is already mounted on ${conflict.path}`);
  if (files.list(mount).length > 0) throw new Error(`${mount} contains files, which a mount would hide`);
}

async function containsOnlyZeros(path: string): Promise<boolean> {
  // On a block device, O_EXCL fails while the kernel uses it, as for swap or RAID.
  const file = await open(path, constants.O_RDONLY | constants.O_EXCL);
  const zeros = Buffer.alloc(SCAN_BYTES);
  for await (const chunk of file.createReadStream({ highWaterMark: SCAN_BYTES }) as AsyncIterable<Buffer>) {
    if (!chunk.equals(zeros.subarray(0, chunk.length))) return false;
  }
  return true;
}
