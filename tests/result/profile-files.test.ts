import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Profile } from "pprof-format";
import { expect, test } from "vitest";
import { createResult } from "../../src/result/create-result.ts";
import { encodePprof } from "../../src/result/pprof.ts";
import { saveProfileFiles } from "../../src/result/profile-files.ts";
import { Redactor } from "../../src/result/redact.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createProfile } from "../support/profiles.ts";

test("file names stay in the directory, and a later call deletes only earlier profiles", async () => {
  const directory = join(createTempDirectory(), "profiles");
  await saveProfileFiles(directory, [createProfile("failed", { targets: [] })]);
  expect(existsSync(directory)).toBe(false);
  await saveProfileFiles(directory, [createProfile("../../x"), createProfile("..x")]);
  expect(readdirSync(directory).sort()).toEqual([
    "01-load-x.base.pb.gz",
    "01-load-x.patch.pb.gz",
    "02-load-x.base.pb.gz",
    "02-load-x.patch.pb.gz",
  ]);
  writeFileSync(join(directory, "cpu.pb.gz"), "");
  await saveProfileFiles(directory, undefined);
  expect(readdirSync(directory)).toEqual(["cpu.pb.gz"]);
});

test("times under a nanosecond are kept, on one scale for both sides", () => {
  const tree = [{ frame: 0, parent: -1, base: 0.2e-9, patch: 0.3e-9 }];
  const profile = createProfile("a", {
    targets: [{ profilers: [], frames: [{ name: "f", file: "" }], tree }],
  });
  const getValue = (side) => Profile.decode(gunzipSync(encodePprof(profile, side))).sample[0].value[0];
  expect(["base", "patch"].map(getValue).map(Number)).toEqual([2e8, 3e8]);
});

test("a secret in a symbol name reaches no file", async () => {
  const secret = "x9Qv7LmT2zRw8KpB";
  const profiles = [createProfile("a", {}, `eval ${secret}`)];
  const result = createResult({ startedAt: new Date(), profiles }, new Redactor([secret], {}));
  const directory = createTempDirectory();
  await saveProfileFiles(directory, result.profiles);
  const content = gunzipSync(readFileSync(join(directory, "01-load-a.patch.pb.gz"))).toString();
  expect(content).toContain("eval ");
  expect(content + JSON.stringify(result)).not.toContain(secret);
});
