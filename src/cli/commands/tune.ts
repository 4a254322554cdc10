import { type Command, Option } from "commander";
import { SETTING_NAMES, type SettingName } from "../../config/tuning-options.ts";
import { type TuningProfile, tuningProfileSchema } from "../../config/tuning-schema.ts";
import { renderTuning } from "../../report/tuning.ts";
import { loadProfile } from "../../system/tuning/profile-file.ts";
import { restoreHost, TUNE_EXIT_CODES, tuneHost } from "../../system/tuning/tune.ts";
import { UserError } from "../../util/errors.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";

interface Flags {
  config?: string;
  profile?: string;
  only?: SettingName[];
  dataDevice?: string;
  newVolume?: boolean;
  reboot: boolean;
  dryRun?: boolean;
  restore?: boolean;
  json?: string;
  root: string;
}

export function registerCommand(program: Command): void {
  program
    .command("tune")
    .description("tune this machine for repeatable results, and verify each setting")
    .option("--config <file>", "take the profile from this config's `tuning` key (default: noisegate.yml)")
    .addOption(
      new Option("--profile <file>", "take the profile from a YAML or JSON file").conflicts("config"),
    )
    .addOption(new Option("--only <settings...>", "change only these settings").choices(SETTING_NAMES))
    .option("--data-device <device>", "the data volume's device on this host")
    .option("--new-volume", "the data volume was just created: format it even if it reads as random bytes")
    .option("--no-reboot", "do not change the boot loader, and use run-time equivalents")
    .option("--dry-run", "show the steps, and change nothing")
    .addOption(
      new Option("--restore", "restore the settings from before tuning").conflicts([
        "config",
        "profile",
        "dataDevice",
        "newVolume",
      ]),
    )
    .option(...JSON_OPTION)
    .addOption(
      new Option("--root <directory>", "an alternative root directory, for tests").default("/").hideHelp(),
    )
    .addHelpText(
      "after",
      "\nExit codes: 0 done, 2 error or a required setting not applied, 4 reboot and run again.",
    )
    .action(async (flags: Flags) => {
      const report = flags.restore
        ? await restoreHost(flags)
        : await tuneHost(await loadProfileFromFlags(flags), flags);
      await emitHostReport(report, renderTuning(report), flags.json);
      process.exitCode = TUNE_EXIT_CODES[report.outcome];
    });
}

async function loadProfileFromFlags(flags: Flags): Promise<TuningProfile> {
  const profile = await loadProfile(flags);
  if (flags.dataDevice === undefined) return profile;
  const dataVolume = profile.dataVolume && { ...profile.dataVolume, device: flags.dataDevice };
  const parsed = tuningProfileSchema.safeParse({ ...profile, dataVolume });
  if (parsed.success) return parsed.data;
  throw new UserError(`--data-device takes a path such as /dev/nvme1n1, not "${flags.dataDevice}".`);
}
