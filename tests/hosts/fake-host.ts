import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { tuningProfileSchema } from "../../src/config/tuning-schema.ts";
import { restoreHost, tuneHost } from "../../src/system/tuning/tune.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/paths.ts";

export const CPU = "/sys/devices/system/cpu";
export const THP = "/sys/kernel/mm/transparent_hugepage";
const BOOT_ID = "/proc/sys/kernel/random/boot_id";

/** A directory that serves as a fake host's root. Tests tune only through it. */
export function createFakeHost(files = {}, programs = []) {
  const root = createTempDirectory();
  const preparePath = (path) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  const host = {
    root,
    write(entries) {
      for (const [path, text] of Object.entries(entries)) {
        writeFileSync(preparePath(path), Buffer.isBuffer(text) ? text : `${text}\n`);
      }
    },
    link: (path, target) => symlinkSync(target, preparePath(path)),
    remove: (path) => rmSync(join(root, path), { recursive: true }),
    read: (path) =>
      existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8").trim() : undefined,
    calls: () => host.read("/calls.log")?.split("\n") ?? [],
    /** The content of every file except the fake programs'. For a sysfs list, only the selected item. */
    snapshot: () =>
      Object.fromEntries(
        readdirSync(root, { recursive: true, withFileTypes: true })
          .filter(
            (entry) => !entry.isDirectory() && entry.parentPath !== root && !entry.name.endsWith(".lock"),
          )
          .map((entry) => relative(root, join(entry.parentPath, entry.name)))
          .map((path) => [path, host.read(path).replace(/^[\w +]*\[([\w+]+)\][\w +]*$/, "$1")]),
      ),
    reboot: (parameters = "") =>
      host.write({ [BOOT_ID]: `${host.read(BOOT_ID)}+`, "/proc/cmdline": `ro ${parameters}` }),
    tune: (profile = {}, options = {}) => tuneHost(tuningProfileSchema.parse(profile), { ...options, root }),
    restore: (options = {}) => restoreHost({ ...options, root }),
    cli: (command, ...args) => runCli([command, "--root", root, ...args], { cwd: root }),
  };
  host.write({ [BOOT_ID]: "first", "/proc/cmdline": "ro", ...files });
  for (const name of programs)
    host.link(`/usr/sbin/${name}`, join(import.meta.dirname, "fixtures/fake-program.sh"));
  return host;
}

/** Two sockets of two cores of two threads, with intel_pstate, intel_idle, systemd and a blank second disk. */
export function createBareMetalHost(files = {}, programs = []) {
  const cpus = {};
  for (let cpu = 0; cpu < 8; cpu++) {
    const cpuFiles = {
      ...(cpu > 0 && { online: 1 }),
      "topology/physical_package_id": (cpu % 4) >> 1,
      "topology/thread_siblings_list": `${cpu % 4},${(cpu % 4) + 4}`,
      "cpufreq/scaling_governor": "powersave",
      "cpufreq/scaling_min_freq": 800_000,
      "cpufreq/scaling_max_freq": 3_500_000,
      "cpufreq/cpuinfo_max_freq": 3_500_000,
      "cpufreq/base_frequency": 2_900_000,
    };
    for (const [at, name] of ["POLL", "C1", "C1E", "C6"].entries()) {
      Object.assign(cpuFiles, { [`cpuidle/state${at}/name`]: name, [`cpuidle/state${at}/disable`]: 0 });
    }
    for (const [path, text] of Object.entries(cpuFiles)) cpus[`${CPU}/cpu${cpu}/${path}`] = text;
  }
  const units = {};
  for (const unit of [
    "apt-daily.timer",
    "fstrim.timer",
    "logrotate.timer",
    "noisegate-deadline.timer",
    "cron.service",
    "ssh.service",
  ]) {
    units[`/lib/systemd/system/${unit}`] = "[Unit]";
    units[`/etc/systemd/system/${unit.endsWith("timer") ? "timers" : "multi-user"}.target.wants/${unit}`] =
      "";
  }
  return createFakeHost(
    {
      ...cpus,
      ...units,
      [`${CPU}/smt/control`]: "on",
      [`${CPU}/intel_pstate/no_turbo`]: 0,
      [`${THP}/enabled`]: "[always] madvise never",
      [`${THP}/defrag`]: "always defer defer+madvise [madvise] never",
      "/proc/cpuinfo": "processor\t: 0\nvendor_id\t: GenuineIntel",
      "/proc/mounts": "/dev/nvme0n1p1 / ext4 rw,relatime 0 0",
      "/run/systemd/system/.keep": "",
      "/etc/security/limits.conf": "",
      "/dev/nvme1n1": Buffer.alloc(4096),
      "/sys/class/block/nvme1n1/size": 8,
      "/sys/block/nvme1n1/queue/read_ahead_kb": 128,
      ...files,
    },
    ["systemctl", "blkid", "mkfs.xfs", "mount", "umount", ...programs],
  );
}

export function getSettingStates(report) {
  return Object.fromEntries(report.knobs.map(({ name, state }) => [name, state]));
}

export function findSetting(report, name) {
  return report.knobs.find((setting) => setting.name === name);
}
