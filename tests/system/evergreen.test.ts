import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { createEvergreen, sampleProject } from "../support/evergreen/evergreen.ts";
import { expectPerfResults } from "../support/evergreen/shapes.ts";
import { createMainlineVersion, createVersion, PULL, REQUESTERS } from "../support/evergreen/version.ts";
import { servePullRequest } from "../support/github/pull-requests.ts";
import { FAULTS, startGitHub, TOKEN } from "../support/github/server.ts";
import { createReportCommand, SCRIPTED } from "../support/repository.ts";
import { listSuiteVerdicts, SCRIPTED_SUITE } from "../support/scripted-suite.ts";

const SINGLE = sampleProject("project.yml");
const SHARDED = sampleProject("sharded-project.yml");
const FILES = { "noisegate.yml": { tasks: { load: SCRIPTED } }, cost: "100" };
const SLOWER = { cost: "200" };
const EVERY_COMMIT = { noisegate_mainline_base: "parent" };
const GATE = "noisegate-gate-perf";

const createExecCommand = (script) => ({
  command: "subprocess.exec",
  params: { binary: "bash", args: ["-c", script] },
});
const getStatuses = (tasks) =>
  Object.fromEntries(Object.entries(tasks).map(([name, { status }]) => [name, status]));

/** Runs the one-task project, with `before` between its checkout and its run. */
async function runSingle(version, { before = [], ...options } = {}) {
  const [task] = SINGLE.tasks;
  const project = { ...SINGLE, tasks: [{ ...task, commands: task.commands.toSpliced(1, 0, ...before) }] };
  return (await createEvergreen(project, version, options).run()).noisegate;
}

describe("the gate in one task", () => {
  test.each(REQUESTERS)(
    "a slow change by the requester %s is measured against its base, and fails",
    async (requester) => {
      const version = createVersion(requester, FILES, SLOWER, { cost: "900" });
      const task = await runSingle(version, { expansions: EVERY_COMMIT });
      const result = task.output("result.json");
      expect(result.metrics, task.log).toMatchObject([{ verdict: "regression", base: 100, patch: 200 }]);
      expect(result.sides.base.commit).toBe(version.base);
      expect(result.sides.patch).toMatchObject(
        requester === "patch" ? { commit: version.base, dirty: true } : { commit: version.head },
      );
      expect(task.status).toBe("failed");
      expect(task.tests).toMatchObject([
        { test_file: "noisegate/verdict", status: "fail" },
        { test_file: "load/cost", status: "fail" },
      ]);
      expect(task.checkRun?.summary.includes("+100")).toBe(requester === "github_pr" || undefined);
      expect(task.output("perf.json")).toMatchObject([
        { info: { test_name: "load", args: {} }, metrics: [{ name: "cost", type: "MEDIAN", value: 200 }] },
      ]);
      expectPerfResults(task.output("perf.json"));
      const changes = execFileSync("git", ["status", "--porcelain"], {
        cwd: `${task.workdir}/src`,
      }).toString();
      expect(changes).toBe(requester === "patch" ? "M  cost\n" : "");
    },
  );

  test("a harmless CLI patch passes, whatever a set-up step leaves in the work tree", async () => {
    const version = createVersion("patch", FILES, { README: "Words" });
    const task = await runSingle(version, { before: [createExecCommand("echo 500 > src/cost")] });
    expect(task.status, task.log).toBe("success");
    expect(task.output("result.json").metrics).toMatchObject([{ verdict: "pass", patch: 100 }]);
  });

  test("a patch cannot loosen its own threshold, nor have a secret expanded into the check run", async () => {
    const load = { ...SCRIPTED, run: SCRIPTED.run.replace("cost", `\\$\{secret}`) };
    const files = { ...FILES, "noisegate.yml": { tasks: { load } } };
    const change = { ...SLOWER, "noisegate.yml": { threshold: "500%", tasks: { load } } };
    const task = await runSingle(createVersion("github_pr", files, change), {
      expansions: { secret: "hunter2" },
    });
    expect(task.output("result.json").verdict).toBe("regression");
    expect(task.checkRun.summary).toContain("{secret}");
    expect(JSON.stringify(task.checkRun)).not.toContain("hunter2");
  });

  test.each(["github_pr", "github_merge_queue"])(
    "a %s checkout that was moved to the base is red",
    async (requester) => {
      const version = createVersion(requester, FILES, SLOWER);
      const move = createExecCommand(
        `cd src && git fetch -q origin ${version.base} && git reset -q --hard ${version.base}`,
      );
      const task = await runSingle(version, { before: [move] });
      expect(task.status).toBe("failed");
      expect(task.tests[0].log_raw).toContain("not the commit that this");
    },
  );

  test("a compile task's output is taken as a side, in place of a build", async () => {
    const config = {
      build: "false",
      tasks: { load: { ...SCRIPTED, run: createReportCommand("$(cat built)") } },
    };
    const fetched = createExecCommand(
      "mkdir old new && echo 100 > old/built && echo 300 > built && tar -czf new/out.tgz built",
    );
    const task = await runSingle(createVersion("commit", { "noisegate.yml": config }, SLOWER), {
      before: [fetched],
      expansions: {
        ...EVERY_COMMIT,
        noisegate_base_artifact: "old",
        noisegate_patch_artifact: "new/out.tgz",
      },
    });
    expect(task.output("result.json").metrics, task.log).toMatchObject([{ base: 100, patch: 300 }]);
  });
});

describe("mainline commits that Evergreen skips", () => {
  test("without a known base, the task fails and gives the remedy", async () => {
    const task = await runSingle(createVersion("commit", FILES, { README: "Text" }));
    expect(task.status).toBe("failed");
    expect(task.tests[0].log_raw).toContain("Run Every Mainline Commit");
  });

  test.each([
    [
      "one task",
      {
        ...SINGLE.tasks[0],
        commands: SINGLE.tasks[0].commands.toSpliced(1, 0, { func: "noisegate find base" }),
      },
    ],
    ["generated tasks", undefined],
  ])("with %s, the next commit is compared with the last gated commit", async (_, singleTask) => {
    const project = singleTask ? { ...SINGLE, tasks: [singleTask] } : SHARDED;
    const options = { s3: new Map(), expansions: SHARDED.buildvariants[0].expansions };
    const runGate = async (version) => {
      const tasks = await createEvergreen(project, version, options).run();
      const gate = Object.values(tasks).at(-1);
      expect(gate.tests, gate.log).not.toEqual([]);
      const { verdict, sides } = gate.output("result.json");
      return [verdict, sides?.base.commit];
    };
    const first = createVersion("commit", FILES, { README: "Text" });
    expect(await runGate(first)).toEqual(["pass", first.base]);
    // Evergreen creates this version, but never activates it.
    createMainlineVersion(first, 4, SLOWER);
    const next = createMainlineVersion(first, 5, { README: "More text" });
    expect(await runGate(next)).toEqual(["regression", first.head]);
    // A restart keeps its base, although the checkpoint has advanced.
    if (singleTask) expect(await runGate(next)).toEqual(["regression", first.head]);
  });
});

/** Starts a fake GitHub on which a maintainer labelled the pull request at its head. */
async function withLabel(version) {
  const github = await startGitHub();
  const pull = servePullRequest(github, { number: PULL, head: version.head });
  pull.permissions.maintainer = "write";
  pull.merged = { commit: version.head, into: "main" };
  pull.pushes = [{ after: version.head, timestamp: "2027-01-01T10:00:00Z" }];
  pull.addLabel("noisegate: accept", "maintainer", "2027-01-01T11:00:00Z");
  return { github, pull, expansions: { noisegate_github_api: github.apiUrl } };
}

describe("a maintainer's label", () => {
  const commands = ["checkout", "run and check label", "comment"].map((name) => ({
    func: `noisegate ${name}`,
  }));
  const project = { ...SINGLE, tasks: [{ ...SINGLE.tasks[0], commands }] };
  const runVersion = async (version, expansions) =>
    (await createEvergreen(project, version, { expansions: { ...EVERY_COMMIT, ...expansions } }).run())
      .noisegate;

  test.each(["github_merge_queue", "commit"])(
    "follows its pull request to the requester %s",
    async (requester) => {
      const version = createVersion(requester, FILES, SLOWER);
      const task = await runVersion(version, (await withLabel(version)).expansions);
      expect(task.status, task.log).toBe("success");
      expect(task.tests).toMatchObject([
        { status: "silentfail", log_raw: expect.stringContaining("accepted by maintainer") },
        { test_file: "load/cost", status: "silentfail" },
      ]);
    },
  );

  test("does not accept a mainline result that also covers skipped commits", async () => {
    const version = createVersion("commit", FILES, SLOWER);
    const { expansions } = await withLabel(version);
    const task = await runVersion(version, { ...expansions, noisegate_mainline_base: version.base });
    expect(task.status).toBe("failed");
    expect(task.log).toContain("commits that Evergreen skipped");
  });

  test("accepts the repair of a task that the base fails, once the other shards are measured", async () => {
    const tasks = {
      fixed: { ...SCRIPTED, run: `test -e fix && ${SCRIPTED.run}` },
      other: { ...SCRIPTED, cluster: "io" },
    };
    const files = { ...FILES, "noisegate.yml": { clusters: { io: { roles: {} } }, tasks } };
    const version = createVersion("github_pr", files, { fix: "" });
    const task = await runVersion(version, (await withLabel(version)).expansions);
    expect(task.status, task.log).toBe("success");
    expect(task.output("result.json")).toMatchObject({
      error: { side: "base" },
      metrics: expect.arrayContaining([expect.objectContaining({ task: "other", verdict: "pass" })]),
    });
  });

  test.each([
    [
      "was put on another commit",
      "was not put on commit",
      ({ pull }) => Object.assign(pull.pushes[0], { after: "a".repeat(40) }),
    ],
    [
      "cannot be read",
      "Could not check the label",
      ({ github }) => github.fail("GET /repos/{owner}/{repo}/activity", FAULTS.forbidden),
    ],
  ])("that %s accepts nothing, and the comment says what to do", async (_, reason, change) => {
    const version = createVersion("github_pr", FILES, SLOWER);
    const labelled = await withLabel(version);
    change(labelled);
    const task = await runVersion(version, labelled.expansions);
    expect(task.status).toBe("failed");
    for (const text of [reason, "adds the label", "restart the task"])
      expect(labelled.pull.comments[0]?.body, task.log).toContain(text);
  });
});

describe("generated tasks", () => {
  const built = { ...SCRIPTED, run: `env >> $OUT/env; ${createReportCommand("$(cat built)")}` };
  const config = {
    build: "echo built >> $OUT/builds; cp cost built",
    paths: ["cost"],
    clusters: { pair: { roles: { server: 1 } } },
    tasks: { alone: built, clustered: { ...built, cluster: "pair" } },
  };
  const files = { "noisegate.yml": config, cost: "100" };

  async function runSharded(version, options = {}) {
    const github = await startGitHub({ schema: false });
    const pull = servePullRequest(github, { number: PULL, head: version.head });
    const expansions = {
      noisegate_github_api: github.apiUrl,
      noisegate_evergreen_url: "https://evergreen.invalid",
    };
    const hostEnv = { OUT: version.origin.out };
    return {
      pull,
      tasks: await createEvergreen(SHARDED, version, { expansions, hostEnv, ...options }).run(),
    };
  }

  test.each(["patch", "github_pr"])(
    "a slow %s is built once, measured by shard and failed by the gate",
    async (requester) => {
      const version = createVersion(requester, files, SLOWER);
      const { tasks, pull } = await runSharded(version);
      expect(getStatuses(tasks), Object.values(tasks).at(-1).log).toEqual({
        compile: "success",
        noisegate: "success",
        "noisegate-shard-driver-perf": "success",
        "noisegate-shard-pair-perf": "success",
        [GATE]: "failed",
      });
      expect(tasks[GATE].output("result.json").metrics).toMatchObject([
        { task: "alone", verdict: "regression" },
        { task: "clustered", verdict: "regression" },
      ]);
      expect(version.origin.lines("builds")).toHaveLength(2);
      expect(String(tasks[GATE].files["Noisegate report"])).toMatch(/<html.*clustered/s);
      expect(pull.comments.map(({ body }) => body)).toEqual(
        requester === "patch" ? [] : [expect.stringContaining(`evergreen.invalid/task/id_${GATE}/0`)],
      );
      expect([...version.origin.lines("env"), tasks[GATE].log].join()).not.toContain(TOKEN);
    },
  );

  test("a label accepts a pull request's regression, and never a lost shard", async () => {
    const version = createVersion("github_pr", files, SLOWER);
    const { pull, expansions } = await withLabel(version);
    const options = { expansions: { ...expansions, noisegate_accept: "true" } };
    const gate = (await runSharded(version, options)).tasks[GATE];
    expect(gate.status, gate.log).toBe("success");
    expect(gate.checkRun.title).toContain("Regression, accepted by maintainer");
    expect(pull.comments).toMatchObject([{ body: expect.stringContaining("`maintainer` accepted") }]);
    const { tasks } = await runSharded(version, { ...options, loses: (name) => name.includes("shard") });
    expect(tasks[GATE].status).toBe("failed");
  });

  test("three clusters and a split suite give one verdict", async () => {
    const splitConfig = {
      shards: 2,
      build: SCRIPTED_SUITE.build,
      clusters: { big: { roles: {}, count: 3 } },
      tasks: { suite: SCRIPTED_SUITE.task, load: { ...SCRIPTED, cluster: "big" } },
    };
    const splitFiles = { ...SCRIPTED_SUITE.files, "noisegate.yml": splitConfig, cost: "100", load: "100" };
    const { tasks } = await runSharded(createVersion("patch", splitFiles, { cost: "101", load: "150" }));
    const shards = ["driver-1", "driver-2", "big-1", "big-2", "big-3"];
    expect(getStatuses(tasks), tasks[GATE].log).toMatchObject({
      ...Object.fromEntries(shards.map((name) => [`noisegate-shard-${name}-perf`, "success"])),
      [GATE]: "failed",
    });
    const result = tasks[GATE].output("result.json");
    expect(listSuiteVerdicts(result), tasks[GATE].log).toEqual(["pass", "regression", "pass", "pass"]);
    expect(result.metrics.at(-1)).toMatchObject({
      task: "load",
      verdict: "pass",
      rounds: 12,
      clusters: { agree: true },
    });
  });

  test("a lost shard fails the gate, which names it", async () => {
    const version = createVersion("github_merge_queue", files, { cost: "101" });
    const { tasks } = await runSharded(version, { loses: (name) => name.includes("pair") });
    expect(tasks[GATE].status).toBe("failed");
    expect(tasks[GATE].tests[0].log_raw).toContain('no result for the shard "pair"');
  });

  test("a pull request that touches no relevant path gets only the gate, which is green and says so", async () => {
    const { tasks } = await runSharded(createVersion("github_pr", files, { README: "Words" }));
    expect(getStatuses(tasks)).toEqual({ compile: "success", noisegate: "success", [GATE]: "success" });
    expect(tasks[GATE].checkRun.title).toMatch(/no path/i);
  });
});
