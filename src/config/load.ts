import { existsSync } from "node:fs";
import { relative } from "node:path";
import { UserError } from "../util/errors.ts";
import { formatSourceName, readTextFile, STDIN_PATH } from "../util/text-files.ts";
import { findInconsistencies } from "./consistency.ts";
import { type Config, configSchema } from "./schema.ts";
import { parseYaml } from "./yaml.ts";

export const CONFIG_FILE = "noisegate.yml";

export function parseConfig(text: string, file: string): Config {
  return parseYaml(text, file, configSchema, findInconsistencies);
}

export async function loadConfig(path: string): Promise<Config> {
  if (path === STDIN_PATH) return parseConfig(await readTextFile(path), formatSourceName(path));
  const relativePath = relative(process.cwd(), path);
  if (!existsSync(path)) {
    const yamlPath = relativePath.replace(/\.yml$/, ".yaml");
    if (existsSync(yamlPath))
      throw new UserError(`There is no ${relativePath}. Rename ${yamlPath}, or name it with --config.`);
    throw new UserError(
      `There is no ${relativePath}. Have \`noisegate init\` write one, or name another file with --config.`,
    );
  }
  return parseConfig(await readTextFile(path), relativePath);
}
