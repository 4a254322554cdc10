import * as z from "zod";
import { DEFAULT_OPTIONS as DEFAULTS } from "./tuning-options.ts";

/** `true`, `false`, `required`, or a mapping of options. It parses to `false`, or to the options in full. */
function createSettingSchema<Shape extends z.ZodRawShape>(description: string, shape: Shape) {
  const options = z.strictObject({
    required: z.boolean().default(false).describe("Whether a run stops on a host where it is not applied"),
    ...shape,
  });
  const shorthand = z
    .literal([true, false, "required"])
    .transform((value) => value !== false && options.parse({ required: value === "required" }));
  return z
    .union([options, shorthand], { error: "use true, false, required, or a mapping of its options" })
    .prefault(true)
    .describe(description);
}

const pathSchema = z.string().regex(/^(\/\w[\w.:@+-]*)+\/?$/, "use an absolute path, without spaces");

export const tuningProfileSchema = z.strictObject({
  noSmt: createSettingSchema("Hyperthreading off", {}),
  oneSocket: createSettingSchema("Only the first socket's CPUs stay online", {}),
  shallowCStates: createSettingSchema("No sleep state deeper than C1", {}),
  idlePoll: createSettingSchema("Idle CPUs spin: idle=poll, or its run-time equivalent", {}),
  fixedFrequency: createSettingSchema("Every CPU at its base frequency", {}),
  noTurbo: createSettingSchema("Turbo off", {}),
  hugePages: createSettingSchema("Transparent huge pages", {
    mode: z.enum(["never", "madvise", "always"]).default(DEFAULTS.hugePages.mode),
  }),
  dataVolume: createSettingSchema("A volume for the workloads' data, mounted with noatime", {
    device: pathSchema.optional().describe("Formatted only if it is blank"),
    mount: pathSchema.transform((path) => path.replace(/\/$/, "")).prefault(DEFAULTS.dataVolume.mount),
    filesystem: z.enum(["xfs", "ext4"]).default(DEFAULTS.dataVolume.filesystem),
  }),
  readahead: createSettingSchema("The data volume's readahead", {
    // The kernel rounds readahead to whole pages.
    sectors: z.int().min(0).max(65_536).multipleOf(8).default(DEFAULTS.readahead.sectors),
  }),
  fileLimits: createSettingSchema("The limit on open files, for new logins and services", {
    openFiles: z.int().min(1024).max(1_048_576).default(DEFAULTS.fileLimits.openFiles),
  }),
  noTimers: createSettingSchema("Background timers and cron off", {
    keep: z.array(z.string()).default(DEFAULTS.noTimers.keep).describe("Units to leave running"),
  }),
  noUpdates: createSettingSchema("Automatic updates off", {}),
});
export type TuningProfile = z.output<typeof tuningProfileSchema>;
