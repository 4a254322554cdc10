import type { SettingName } from "../../../config/tuning-options.ts";
import type { TuningSetting } from "../setting.ts";
import { fileLimits } from "./file-limits.ts";
import { fixedFrequency, noTurbo } from "./frequency.ts";
import { hugePages } from "./huge-pages.ts";
import { idlePoll, shallowCStates } from "./idle.ts";
import { dataVolume, readahead } from "./storage.ts";
import { noTimers, noUpdates } from "./systemd.ts";
import { noSmt, oneSocket } from "./topology.ts";

export const TUNING_SETTINGS: Readonly<Record<SettingName, TuningSetting>> = {
  noSmt,
  oneSocket,
  shallowCStates,
  idlePoll,
  fixedFrequency,
  noTurbo,
  hugePages,
  dataVolume,
  readahead,
  fileLimits,
  noTimers,
  noUpdates,
};
