type NoOptions = Record<never, never>;

/** The options of each tuning setting. */
export interface TuningOptions {
  noSmt: NoOptions;
  oneSocket: NoOptions;
  shallowCStates: NoOptions;
  idlePoll: NoOptions;
  fixedFrequency: NoOptions;
  noTurbo: NoOptions;
  hugePages: { mode: "never" | "madvise" | "always" };
  dataVolume: { device?: string; mount: string; filesystem: "xfs" | "ext4" };
  readahead: { sectors: number };
  fileLimits: { openFiles: number };
  noTimers: { keep: string[] };
  noUpdates: NoOptions;
}
export type SettingName = keyof TuningOptions;

/**
 * In application order. CPUs go offline first, and the frequency limits are saved before turbo is disabled,
 * which lowers their reported values.
 */
export const DEFAULT_OPTIONS: Readonly<TuningOptions> = {
  noSmt: {},
  oneSocket: {},
  shallowCStates: {},
  idlePoll: {},
  fixedFrequency: {},
  noTurbo: {},
  hugePages: { mode: "never" },
  dataVolume: { mount: "/data", filesystem: "xfs" },
  readahead: { sectors: 32 },
  fileLimits: { openFiles: 65_535 },
  noTimers: { keep: [] },
  noUpdates: {},
};

export const SETTING_NAMES = Object.keys(DEFAULT_OPTIONS) as SettingName[];

/** Formats `options` canonically, for comparison between hosts. `device` is omitted, since its name varies by host. */
export function describeOptions(options: object): string {
  return Object.entries(options)
    .filter(([key, value]) => key !== "required" && key !== "device" && String(value) !== "")
    .map(([key, value]) => `${key}=${value}`)
    .sort()
    .join(" ");
}
