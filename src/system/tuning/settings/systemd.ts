import { execFileSync } from "node:child_process";
import { type SystemFiles, tryOrUndefined } from "../../system-files.ts";
import { findProgram } from "../programs.ts";
import { createCommandAction, type SettingPlan, type TuningSetting } from "../setting.ts";

/** Transient units are excluded: systemd discards one when it stops, so it could not be restored. */
const UNIT_DIRECTORIES = [
  ...["/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"].map((prefix) => `${prefix}/systemd/system`),
  "/run/systemd/generator",
  "/run/systemd/generator.late",
];
const UPDATES =
  /^(apt-daily|unattended-upgrades|dnf|yum-cron|packagekit|update-notifier|fwupd-refresh|snapd\.snap-repair)/;
const SCHEDULERS = /\.timer$|^(crond?|anacron|atd)\.service$/;
/** These include the unit that powers off an EC2 node at its deadline. */
const NOISEGATE_UNITS = /^noisegate/;

export const noTimers: TuningSetting = {
  benefit: "log rotation, disk trimming and cron jobs no longer start in a trial",
  plan: (files, { noTimers: { keep } }) =>
    planMasking(files, (unit) => {
      const kept = keep.includes(unit) || keep.includes(unit.replace(/\.\w+$/, ""));
      return SCHEDULERS.test(unit) && !UPDATES.test(unit) && !NOISEGATE_UNITS.test(unit) && !kept;
    }),
};

export const noUpdates: TuningSetting = {
  benefit: "packages are no longer fetched or changed in a run",
  plan: (files) => planMasking(files, (unit) => UPDATES.test(unit)),
};

export function runsSystemd(files: SystemFiles): boolean {
  return files.has("/run/systemd/system");
}

/** Includes timers with no `.wants` link, such as those that udev starts. Returns undefined if systemctl fails. */
function listActiveTimers(files: SystemFiles): string[] | undefined {
  const systemctl = findProgram(files, "systemctl");
  if (!systemctl) return undefined;
  const args = ["list-units", "--type=timer", "--state=active", "--plain", "--no-legend", "--full"];
  return tryOrUndefined(() => {
    const output = execFileSync(systemctl, args, {
      cwd: files.resolvePath("/"),
      encoding: "utf8",
      stdio: "pipe",
      timeout: 10_000,
    });
    return output.match(/^\S+\.timer(?=\s)/gm) ?? [];
  });
}

/** Stops the selected units that are enabled or are active timers, and masks them until the next boot. */
function planMasking(files: SystemFiles, isSelected: (unit: string) => boolean): SettingPlan {
  if (!runsSystemd(files)) return { unsupported: "systemd is not running" };
  const activeTimers = listActiveTimers(files);
  if (!activeTimers) return { unsupported: "`systemctl list-units` failed" };
  const listDependencies = (unit: string): string[] =>
    UNIT_DIRECTORIES.flatMap((directory) => files.list(`${directory}/${unit}.wants`));
  // A service can depend on timers, as sysstat does.
  const enabled = ["timers.target", "multi-user.target"]
    .flatMap(listDependencies)
    .flatMap((unit) => [unit, ...listDependencies(unit)]);
  const isMasked = (unit: string): boolean =>
    UNIT_DIRECTORIES.some((directory) => files.readLink(`${directory}/${unit}`) === "/dev/null");
  // A link can remain after its package is removed, and systemctl fails to stop a unit that is not installed.
  const isInstalled = (unit: string): boolean =>
    UNIT_DIRECTORIES.some((directory) => files.has(`${directory}/${unit.replace(/@.*\./, "@.")}`));
  const units = [...new Set([...enabled, ...activeTimers])].filter(
    (unit) => isSelected(unit) && isInstalled(unit) && !isMasked(unit),
  );
  if (units.length === 0) return [];
  const createSystemctlAction = (...words: string[]) =>
    createCommandAction("systemctl", ...words, "--", ...units);
  return [
    {
      // In this order, a mask is proof that the stop succeeded.
      actions: [createSystemctlAction("stop"), createSystemctlAction("mask", "--runtime")],
      undo: [createSystemctlAction("unmask", "--runtime"), createSystemctlAction("start", "--no-block")],
    },
  ];
}
