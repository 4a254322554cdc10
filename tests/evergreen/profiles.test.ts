import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeReports } from "../../src/evergreen/publish.ts";
import { COMMANDS } from "../support/evergreen/commands.ts";
import { readYaml } from "../support/evergreen/evergreen.ts";
import { createTempDirectory, ROOT } from "../support/paths.ts";
import { createProfiledResult } from "../support/profiles.ts";

const { functions } = readYaml(join(ROOT, "workflows/evergreen/functions.yml"));

async function getAttachedProfiles(workdir: string, result) {
  await writeReports({ workdir }, result);
  const task = { workdir, files: {} };
  for (const { command, params } of functions["noisegate attach"])
    COMMANDS[command]({ ...params, region: "us-east-1" }, task, { s3: new Map() });
  return task.files["Profiles, for pprof and speedscope"];
}

test("a task attaches its profiles, and a later task in the same directory does not inherit them", async () => {
  const workdir = createTempDirectory();
  const input = await getAttachedProfiles(workdir, createProfiledResult());
  expect(execFileSync("tar", ["-tz"], { input, encoding: "utf8" })).toContain("01-load-insert.patch.pb.gz");
  expect(await getAttachedProfiles(workdir, createProfiledResult({ targets: [] }))).toBeUndefined();
});
