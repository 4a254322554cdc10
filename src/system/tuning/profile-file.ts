import { existsSync } from "node:fs";
import { CONFIG_FILE } from "../../config/load.ts";
import { configSchema } from "../../config/schema.ts";
import { type TuningProfile, tuningProfileSchema } from "../../config/tuning-schema.ts";
import { parseYaml } from "../../config/yaml.ts";
import { readTextFile } from "../../util/text-files.ts";

/** Loads the profile from `profile`, or else from the config's `tuning` key. By default every setting is enabled. */
export async function loadProfile(files: { profile?: string; config?: string }): Promise<TuningProfile> {
  if (files.profile) return parseYaml(await readTextFile(files.profile), files.profile, tuningProfileSchema);
  const config = files.config ?? CONFIG_FILE;
  const defaultProfile = tuningProfileSchema.parse({});
  if (!files.config && !existsSync(config)) return defaultProfile;
  // Validate the whole config, so that a misspelled `tuning` key does not enable every setting.
  const schema = configSchema.partial({ tasks: true });
  return parseYaml(await readTextFile(config), config, schema).tuning ?? defaultProfile;
}
