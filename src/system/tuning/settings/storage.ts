import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { type SystemFiles, tryOrUndefined } from "../../system-files.ts";
import { createCommandAction, planValueChange, type TuningSetting } from "../setting.ts";

const NO_VOLUME = { unsupported: "no data volume is named or mounted" };

export const dataVolume: TuningSetting = {
  benefit: "data has a disk to itself, and reading it causes no writes",
  plan(files, { dataVolume: { device, mount, filesystem } }) {
    const mounted = findMount(files, mount);
    // If `device` is undefined, an existing mount is checked but never changed.
    if (device === undefined) return mounted?.options.includes("noatime") ? [] : NO_VOLUME;
    if (!mounted || !isDeviceMount(files, mounted, device)) {
      return [
        {
          actions: [{ kind: "mount", device, mount, filesystem }],
          undo: [{ kind: "unmount", device, mount }],
        },
      ];
    }
    if (mounted.options.includes("noatime")) return [];
    const before = mounted.options.includes("relatime") ? "atime,relatime" : "strictatime";
    const createRemountActions = (options: string) => [
      createCommandAction("mount", "-o", `remount,${options}`, mount),
    ];
    return [{ actions: createRemountActions("noatime"), undo: createRemountActions(before) }];
  },
};

export const readahead: TuningSetting = {
  benefit: "random reads no longer prefetch unused data",
  plan(files, { dataVolume: { device, mount }, readahead: { sectors } }) {
    const volume = device ?? findMount(files, mount)?.device;
    if (volume === undefined) return NO_VOLUME;
    const name = getKernelDeviceName(files, volume);
    // A partition shares the queue of its disk.
    const disk = files
      .list("/sys/block")
      .find((disk) => disk === name || files.has(`/sys/block/${disk}/${name}`));
    if (disk === undefined) return { unsupported: `${volume} is not a block device` };
    return planValueChange(files, `/sys/block/${disk}/queue/read_ahead_kb`, String(sectors / 2));
  },
};

export interface Mount {
  device: string;
  path: string;
  options: string[];
}

export function listMounts(files: SystemFiles): Mount[] {
  return (files.read("/proc/mounts") ?? "").split("\n").map((line) => {
    const [device = "", path = "", , options = ""] = line.split(" ");
    return { device, path, options: options.split(",") };
  });
}

/** Returns the last mount on `directory`, which hides any earlier ones. */
export function findMount(files: SystemFiles, directory: string): Mount | undefined {
  const real =
    tryOrUndefined(() => realpathSync(files.resolvePath(directory))) ?? files.resolvePath(directory);
  return listMounts(files).findLast(({ path }) => path !== "" && files.resolvePath(path) === real);
}

export function isDeviceMount(files: SystemFiles, mount: Mount, device: string): boolean {
  return getKernelDeviceName(files, mount.device) === getKernelDeviceName(files, device);
}

/** Resolves symbolic links to the kernel's device name, such as `nvme1n1`. */
export function getKernelDeviceName(files: SystemFiles, device: string): string {
  return basename(tryOrUndefined(() => realpathSync(files.resolvePath(device))) ?? device);
}
