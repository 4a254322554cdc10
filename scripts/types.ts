import { execFileSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { glob } from "tinyglobby";
import manifest from "../package.json" with { type: "json" };

const PACKAGE_IMPORT = /^import .* from "(?!\.|node:)((?:@[^/]+\/)?[^/"]+).*$/gm;
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

execFileSync("tsc", ["--project", "tsconfig.types.json"], { stdio: "inherit" });

// Bundled packages, such as the AWS SDK, are not installed with Noisegate. Their types resolve for a user who
// has installed them, and are `any` otherwise.
for (const file of await glob("dist/types/**/*.d.ts")) {
  const text = await readFile(file, "utf8");
  await writeFile(
    file,
    text.replace(PACKAGE_IMPORT, (line, name) =>
      installed.includes(name) ? line : `// @ts-ignore\n${line}`,
    ),
  );
}
