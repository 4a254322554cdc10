import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import agent from "../../dist/agent.cjs?raw";
import tuner from "../../dist/tuner.cjs?raw";

// The single-file CLI has no package directory, but the agent and the tuner must be files to be started or
// copied. This module writes a temporary package with them, and scripts/build.ts points `import.meta.url` at
// it.

const directory = mkdtempSync(join(tmpdir(), "noisegate-"));
process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
const manifest = {
  imports: { "#agent": "./agent.cjs", "#tuner": "./tuner.cjs", "#plugin": "./noisegate.mjs" },
};
const files = { "agent.cjs": agent, "tuner.cjs": tuner, "package.json": JSON.stringify(manifest) };
for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
const self = join(directory, "noisegate.mjs");
symlinkSync(String(process.argv[1]), self);

const url = pathToFileURL(self).href;

export { url as "import.meta.url" };
