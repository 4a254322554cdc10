import { join } from "node:path";
import { expect, test } from "vitest";
import { createEvergreen, PLUGIN, readYaml, sampleProject } from "../support/evergreen/evergreen.ts";
import { createVersion } from "../support/evergreen/version.ts";
import { serveIssues } from "../support/github/issues.ts";
import { startGitHub } from "../support/github/server.ts";
import { createTempDirectory } from "../support/paths.ts";
import { SCRIPTED } from "../support/repository.ts";

const PROJECT = { ...sampleProject("nightly-project.yml"), ...readYaml(join(PLUGIN, "nightly.yml")) };

async function createNightly(requester: string) {
  const github = await startGitHub();
  const load = { ...SCRIPTED, check: 'test -z "$AWS_SECRET_ACCESS_KEY"' };
  const config = { tasks: { load }, history: { store: createTempDirectory() } };
  const version = createVersion(requester, { "noisegate.yml": config, cost: "100" }, { cost: "101" });
  const role = "arn:aws:iam::123456789012:role/history";
  const expansions = {
    noisegate_history_role: role,
    noisegate_bucket: "b",
    noisegate_bucket_role: role,
    noisegate_github_api: github.apiUrl,
  };
  const runNightlyTask = async (one = version) =>
    (await createEvergreen(PROJECT, one, { expansions }).run())["noisegate-nightly"];
  return { version, run: runNightlyTask, ...serveIssues(github) };
}

test("a nightly run passes, and the next finds a slow commit from its shallow clone, opens an issue and fails", async () => {
  const { version, run: runNightlyTask, issues } = await createNightly("commit");
  const first = await runNightlyTask();
  expect(first.status, first.log).toBe("success");

  const revision = version.origin.commit({ cost: "150" });
  const second = await runNightlyTask({
    expansions: { ...version.expansions, revision, github_commit: revision },
    getProject: (directory) =>
      version.origin.git("clone", "--depth=1", `file://${version.origin.root}`, directory),
  });
  expect(second.tests, second.log).toMatchObject([
    { test_file: "noisegate/measured", status: "pass" },
    { test_file: "Regression in load/cost", status: "fail" },
  ]);
  expect(issues).toMatchObject([{ title: "Regression in load/cost" }]);
  expect(String(second.files["Noisegate dashboard"])).toContain("Regression in load/cost");
});

test("a patch is refused before anything is measured", async () => {
  const { status, log } = await (await createNightly("patch")).run();
  expect(status).toBe("failed");
  expect(log).toContain("cannot write to the history");
  expect(log).not.toContain("evergreen nightly");
});
