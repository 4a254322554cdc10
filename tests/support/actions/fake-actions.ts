import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";

/**
 * Each action that fake-action.mjs implements, with its function and the real action's inputs that it
 * supports or ignores.
 */
const FAKE_ACTIONS = {
  "actions/checkout": ["checkout", "ref fetch-depth persist-credentials submodules lfs"],
  "actions/upload-artifact": [
    "uploadArtifact",
    "name path archive overwrite retention-days if-no-files-found",
  ],
  "actions/download-artifact": ["downloadArtifact", "name pattern path merge-multiple run-id github-token"],
  "actions/cache": ["cacheRestore", "path key restore-keys"],
  "actions/cache/save": ["cacheSave", "path key"],
  "actions/cache/restore": ["cacheRestore", "path key restore-keys"],
};

/** Writes each fake action to `directory/<owner>/<name>`. */
export function writeFakeActions(directory: string) {
  for (const [action, [play, inputs]] of Object.entries(FAKE_ACTIONS)) {
    const manifest = {
      name: action,
      inputs: Object.fromEntries(inputs.split(" ").map((name) => [name, { description: name }])),
      runs: { using: "node24", main: "main.mjs" },
    };
    const main = `import { ${play} } from ${JSON.stringify(join(import.meta.dirname, "fake-action.mjs"))};\n${play}();\n`;
    mkdirSync(join(directory, action), { recursive: true });
    writeFileSync(join(directory, action, "action.yml"), stringify(manifest));
    writeFileSync(join(directory, action, "main.mjs"), main);
  }
}
