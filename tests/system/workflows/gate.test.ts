import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { releaseForAct } from "../../support/act.ts";
import { readRecordedPayload } from "../../support/github/workflow.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { createReportCommand } from "../../support/repository.ts";
import { listSuiteVerdicts, SCRIPTED_SUITE } from "../../support/scripted-suite.ts";
import { configureCaller, createCostTask, createProject, ONE_TASK, TWO_CLUSTERS } from "./project.ts";

const ACCEPT = "noisegate: accept";
const MEASURED = { plan: "success", "measure driver": "success" };

let release = null;
beforeAll(async () => {
  release = await releaseForAct();
});
afterAll(() => release.remove());

test("a patch to no relevant path is green unmeasured, and a harmless one passes in the same comment", async () => {
  const { push, pullRequest, run, pull, base, store } = await createProject(release, ONE_TASK);
  push({ README: "Words" });
  const skipped = await run(release.caller("noisegate.yml"), pullRequest());
  expect(skipped.jobs, skipped.log).toEqual({ plan: "success", gate: "success" });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("nothing was measured") }]);

  push({ cost: "101" });
  const passed = await run(release.caller("noisegate.yml"), pullRequest());
  expect(passed.jobs, passed.log).toEqual({ ...MEASURED, gate: "success" });
  expect(passed.result()).toMatchObject({
    sides: { base: { commit: base } },
    metrics: [{ base: 100, patch: 101 }],
  });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("Pass: no gating metric") }]);
  const report = "noisegate.Noisegate.html";
  expect(store.read(passed.id, report, report)).toContain("<title>Pass: no gating metric");
  expect(pull.comments[0].body).toMatch(
    new RegExp(`\\[HTML report\\]\\(\\S+/runs/${passed.id}#artifacts\\)`),
  );
});

test("a regression is red until it is accepted, without measuring again; the merge queue and main follow", async () => {
  const { push, pullRequest, run, pull, origin, base, repository } = await createProject(release, ONE_TASK);
  const caller = release.caller("noisegate.yml");
  push({ cost: "150" });
  const red = await run(caller, pullRequest());
  expect(red.jobs, red.log).toEqual({ ...MEASURED, gate: "failure" });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("`pack: cost` is 50% worse") }]);

  const unrelated = await run(caller, pullRequest("labeled", { label: "bug" }));
  expect(unrelated.jobs, unrelated.log).toEqual({ plan: "success", gate: "failure" });

  pull.permissions.Codertocat = "write";
  pull.addLabel(ACCEPT, "Codertocat", "2027-01-01T11:00:00Z");
  const accepted = await run(caller, pullRequest("labeled", { label: ACCEPT }));
  expect(accepted.jobs, accepted.log).toEqual({ plan: "success", gate: "success" });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("Regression, accepted") }]);

  const sha = origin.merge(pull.head);
  const ref = `refs/heads/gh-readonly-queue/master/pr-2-${base}`;
  const merge_group = { base_sha: base, base_ref: "refs/heads/master", head_sha: sha, head_ref: ref };
  const queued = await run(caller, { event: "merge_group", payload: { merge_group, repository }, sha, ref });
  expect(queued.jobs, queued.log).toEqual({ ...MEASURED, gate: "success" });

  origin.git("branch", "--force", "master", sha);
  pull.merged = { commit: sha, into: "master" };
  const payload = { before: base, after: sha, commits: [{ id: pull.head }, { id: sha }], repository };
  const merged = await run(caller, { event: "push", payload, sha, ref: "refs/heads/master" });
  expect(merged.jobs, merged.log).toEqual({ ...MEASURED, gate: "success" });
  expect([queued, merged].map(({ result }) => result().verdict)).toEqual(["regression", "regression"]);
  expect(pull.checkRuns.map(({ head_sha, conclusion }) => [head_sha, conclusion])).toEqual([
    [pull.head, "failure"],
    [pull.head, "failure"],
    [pull.head, "success"],
    [sha, "success"],
    [sha, "success"],
  ]);
});

test("a new base branch is measured again, a new title is not, and a closed pull request runs nothing", async () => {
  const { push, pullRequest, run, pull, origin } = await createProject(release, { tasks: ONE_TASK.tasks });
  const caller = release.caller("noisegate.yml");
  origin.git("branch", "slow", origin.commit({ cost: "151" }));
  push({ README: "Text" });
  pull.baseBranch = "slow";
  const stacked = await run(caller, pullRequest());
  expect(stacked.jobs, stacked.log).toEqual({ ...MEASURED, gate: "success" });

  // The run for the change of base branch was cancelled, so the first one to finish is a label's.
  pull.baseBranch = "master";
  const labelled = await run(caller, pullRequest("labeled", { label: "bug" }));
  expect(labelled.jobs, labelled.log).toEqual({ ...MEASURED, gate: "failure" });
  const renamed = await run(caller, pullRequest("edited", { changes: { title: { from: "Draft" } } }));
  expect(renamed.jobs, renamed.log).toEqual({ plan: "success", gate: "failure" });

  pull.baseBranch = "slow";
  const retargeted = await run(
    caller,
    pullRequest("edited", { changes: { base: { ref: { from: "master" } } } }),
  );
  expect(retargeted.jobs, retargeted.log).toEqual({ ...MEASURED, gate: "success" });
  const closed = await run(caller, pullRequest("labeled", { label: "released", state: "closed" }));
  expect([closed.code, closed.jobs], closed.log).toEqual([0, {}]);
});

test("a self-hosted runner fails the shared workflow, and measures once update-workflows has run", async () => {
  const project = await createProject(release, ONE_TASK);
  const caller = configureCaller(release.caller("noisegate.yml"), { "runs-on": "lab" });
  const labels = ["ubuntu-latest", "lab"];
  project.push({ cost: "101" });
  const refused = await project.run(caller, project.pullRequest(), { labels });
  expect(refused.jobs, refused.log).toEqual({ "runner-access": "failure", plan: "success", gate: "failure" });
  const updated = await project.run(await project.installCaller(caller), project.pullRequest(), { labels });
  expect(updated.jobs, updated.log).toEqual({ ...MEASURED, gate: "success" });
});

test("three clusters and a split suite take one build, with its set-up action and secrets, and give one verdict", async () => {
  const setUp = { run: 'echo "FROM_SET_UP=1" >>"$GITHUB_ENV"; touch left-behind', shell: "bash" };
  // Fails the first measuring job, if the file `lose` names a directory to create.
  const loseCluster = {
    run: '[ ! -e lose ] || [ -z "$NOISEGATE_PATCH_ARTIFACT" ] || ! mkdir "$(cat lose)"',
    shell: "bash",
  };
  const config = {
    clusters: { big: { roles: {}, count: 3 } },
    shards: 2,
    build: `test "$FROM_SET_UP $LICENCE" = "1 a-secret-key" && cp load built && ${SCRIPTED_SUITE.build}`,
    tasks: {
      suite: SCRIPTED_SUITE.task,
      load: {
        run: `test "$FROM_SET_UP$LICENCE" = 1 && ${createReportCommand("$(cat built)")}`,
        format: "json",
        cluster: "big",
      },
    },
  };
  const { push, pullRequest, run, pull, store, base } = await createProject(release, config, {
    ...SCRIPTED_SUITE.files,
    ".github/actions/noisegate-setup/action.yml": stringify({
      name: "Set up",
      runs: { using: "composite", steps: [setUp, loseCluster] },
    }),
  });
  const caller = configureCaller(
    release.caller("noisegate.yml"),
    { "build-runs-on": "ubuntu-24.04-32core" },
    { "build-secrets": "LICENCE=a-secret-key" },
  );
  const labels = ["ubuntu-latest", "ubuntu-24.04-32core"];
  push({ load: "150" });
  const ran = await run(caller, pullRequest(), { labels });
  expect(ran.jobs, ran.log).toEqual({
    plan: "success",
    build: "success",
    "measure driver-1": "success",
    "measure driver-2": "success",
    "measure big-1": "success",
    "measure big-2": "success",
    "measure big-3": "success",
    gate: "failure",
  });
  expect(listSuiteVerdicts(ran.result()), ran.log).toEqual(["pass", "regression", "pass", "pass"]);
  expect(ran.result().metrics.at(-1)).toMatchObject({
    task: "load",
    verdict: "regression",
    clusters: { agree: true, changes: Array(3).fill({ estimate: expect.closeTo(0.5) }) },
  });
  expect(pull.comments).toMatchObject([{ body: expect.stringMatching(/The 3 clusters of .* agree/) }]);
  expect(store.caches()).toEqual([expect.stringContaining(base)]);

  push({ load: "100", lose: join(createTempDirectory(), "lost") });
  const lost = await run(configureCaller(structuredClone(caller), { tasks: "load" }), pullRequest(), {
    labels,
  });
  // act reports every later job of a matrix as failed too, so only the result shows how many were lost.
  expect(lost.jobs.gate, lost.log).toBe("failure");
  expect(lost.result().error.message.match(/no result for the shard "big-\d"/g)).toHaveLength(1);

  push({ "noisegate.yml": stringify({ ...config, build: 'echo "Refused: $LICENCE"; exit 1' }) });
  const broken = await run(caller, pullRequest(), { labels });
  expect(broken.jobs, broken.log).toEqual({ plan: "success", build: "success", gate: "failure" });
  expect(pull.comments[0].body).toMatch(/the patch could not be measured[\s\S]*Refused: \*\*\*/);
});

test("a side can be an artifact that an earlier job of the caller built", async () => {
  const config = { build: "cp cost built", tasks: { pack: createCostTask("built") } };
  const { push, pullRequest, run } = await createProject(release, config);
  push({ README: "Words" });
  const caller = configureCaller(release.caller("noisegate.yml"), { "patch-artifact": "compiled" });
  const upload = [...release.repositories.keys()].find((name) => name.startsWith("actions/upload-artifact"));
  const steps = [
    { run: "echo 150 >built && tar -czf dist.tgz built" },
    { uses: upload, with: { name: "compiled", path: "dist.tgz" } },
  ];
  caller.jobs.compile = { "runs-on": "ubuntu-latest", steps };
  caller.jobs.performance.needs = "compile";
  const ran = await run(caller, pullRequest());
  expect(ran.jobs, ran.log).toEqual({ compile: "success", ...MEASURED, gate: "failure" });
  expect(ran.result().metrics).toMatchObject([{ base: 100, patch: 150 }]);
});

test("a measuring job that never runs is red", async () => {
  const { push, pullRequest, run } = await createProject(release, ONE_TASK);
  push({ cost: "101" });
  const lost = await run(
    configureCaller(release.caller("noisegate.yml"), { "runs-on": "ubuntu-retired" }),
    pullRequest(),
  );
  expect(lost.jobs, lost.log).toEqual({ plan: "success", gate: "failure" });
  expect(lost.result().error.message).toContain('no result for the shard "driver"');
});

test("a fork is measured on a hosted runner whatever the caller asks, and a second workflow comments", async () => {
  const project = await createProject(release, ONE_TASK);
  const { push, pullRequest, run, pull, github, base } = project;
  push({ cost: "150" });
  github.readOnly = true;
  const caller = await project.installCaller(
    configureCaller(release.caller("noisegate-ec2.yml"), { "runs-on": "our-own" }),
  );
  const vars = { NOISEGATE_ROLE: "arn:aws:iam::123456789012:role/gate" };
  const measured = await run(caller, pullRequest("opened", { fromFork: true }), {
    vars,
    env: { NOISEGATE_PROFILE: "" },
  });
  expect(measured.jobs, measured.log).toEqual({ ...MEASURED, gate: "failure" });
  expect(measured.result().profiles).toMatchObject([{ task: "pack", name: "cost" }]);
  expect(pull.comments).toEqual([]);

  github.readOnly = false;
  const payload = readRecordedPayload("workflow_run", "completed");
  payload.workflow.name = caller.name;
  const head_repository = { id: 7, owner: { login: "Codertocat" } };
  const finished = { id: measured.id, event: "pull_request", conclusion: "failure", head_repository };
  Object.assign(payload.workflow_run, { ...finished, head_sha: pull.head, head_branch: "changes" });
  const event = { event: "workflow_run", payload, sha: base, ref: "refs/heads/master" };
  const commented = await run(release.caller("noisegate-forks.yml"), event);
  expect(commented.jobs, commented.log).toEqual({ comment: "success" });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("`pack: cost` is 50% worse") }]);
});

test("a patch test waits for its label, or is run by hand for one commit with chosen tasks", async () => {
  const { push, pullRequest, run, pull, base, repository } = await createProject(release, TWO_CLUSTERS);
  // act gives a called workflow its own name as `github.workflow`, where GitHub gives the caller's.
  const caller = configureCaller(release.caller("noisegate-patch-test.yml"), {
    name: "Noisegate patch test",
  });
  push({ cost: "150" });
  push({ README: "The last commit alone is harmless" });
  expect((await run(caller, pullRequest())).jobs).toEqual({});

  const payload = { inputs: { ref: pull.head, tasks: "pack" }, repository };
  const byHand = await run(caller, {
    event: "workflow_dispatch",
    payload,
    sha: base,
    ref: "refs/heads/master",
  });
  expect(byHand.jobs, byHand.log).toEqual({ ...MEASURED, gate: "failure" });
  expect(pull.checkRuns).toMatchObject([{ name: caller.name, head_sha: pull.head }]);
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("`pack: cost` is 50% worse") }]);

  pull.labels.push({ name: "noisegate: test" });
  const labelled = await run(
    configureCaller(caller, { tasks: "load" }),
    pullRequest("labeled", { label: "noisegate: test" }),
  );
  expect(labelled.jobs, labelled.log).toEqual({ plan: "success", "measure big": "success", gate: "success" });
});
