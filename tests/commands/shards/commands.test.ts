import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { createReportCommand, createRepository } from "../../support/repository.ts";

const createCostTask = (file) => ({ run: createReportCommand(`$(cat ${file})`), format: "json" });
const SHARDED = {
  clusters: { big: { roles: {} } },
  tasks: {
    pack: { ...createCostTask("pack/cost"), paths: "pack" },
    load: { ...createCostTask("load/cost"), paths: "load", cluster: "big" },
  },
};

function createProject(config, files = { "pack/cost": "100", "load/cost": "100" }) {
  const repository = createRepository({ "noisegate.yml": config, ...files });
  repository.git("switch", "--quiet", "--create", "topic");
  repository.commit({}, "Start the topic branch");
  const runNoisegate = (...args) =>
    runCli(args, { cwd: repository.root, env: { ...repository.env, CI: "true" } });
  const runWithJson = async (...args) => {
    const { code, stdout, stderr } = await runNoisegate(...args, "--json", "-");
    return { code, stderr, ...JSON.parse(stdout) };
  };
  return { ...repository, noisegate: runNoisegate, json: runWithJson };
}

test("shards merge into one verdict under the base's policy, and a missing one fails", async () => {
  const { commit, noisegate, json } = createProject(SHARDED);
  const tasks = Object.fromEntries(
    Object.entries(SHARDED.tasks).map(([name, task]) => [name, { ...task, paths: "README" }]),
  );
  commit({ "load/cost": "150", README: "", "noisegate.yml": { ...SHARDED, tasks, threshold: "90%" } });
  const { shards } = await json("plan");
  expect(shards).toMatchObject([
    { name: "driver", tasks: ["pack"] },
    { name: "big", tasks: ["load"] },
  ]);
  const results = createTempDirectory();
  for (const { name } of shards)
    await noisegate("run", "--shard", name, "--json", join(results, `${name}.json`));
  expect(JSON.parse(readFileSync(join(results, "big.json"), "utf8")).plan.tasks).toMatchObject([
    { name: "load", errorShare: 0.5 },
  ]);
  expect(await json("gate", results)).toMatchObject({
    code: 1,
    metrics: [
      { task: "pack", verdict: "pass" },
      { task: "load", verdict: "regression", threshold: 0.05 },
    ],
  });
  rmSync(join(results, "big.json"));
  expect(await json("gate", results)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('shard "big"'),
  });
});

test("changed paths select tasks, and the gate is green and says why when they select none", async () => {
  const { commit, write, noisegate, json } = createProject(SHARDED);
  commit({ README: "Words" });
  expect(await noisegate("gate")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("nothing was measured"),
  });
  expect((await json("plan", "--ignore-paths")).shards).toHaveLength(2);

  write({ "pack/new": "" });
  const result = join(createTempDirectory(), "result.json");
  await noisegate("run", "--shard", "driver", "--json", result);
  expect(await json("gate", result)).toMatchObject({ code: 0, metrics: [{ task: "pack", verdict: "pass" }] });
  expect((await noisegate("run", "--shard", "big")).stderr).toContain('no shard "big"');
});

const BUILT = {
  build: {
    run: 'echo built >>"$OUT/builds"; mkdir out; printf "cat %s" cost >out/tool; chmod +x out/tool',
    outputs: "out",
  },
  tasks: { pack: { run: createReportCommand("$(out/tool)"), format: "json" } },
};

test("sides that `build` packed are measured without building, and only as the side they were built from", async () => {
  const { commit, noisegate, json, lines } = createProject(BUILT, { cost: "100" });
  commit({ cost: "150" });
  const output = createTempDirectory();
  const [base, patch] = (await noisegate("build", "--output", output)).stdout.trim().split("\n");
  expect((await json("run", "--base-artifact", base, "--patch-artifact", patch)).verdict).toBe("regression");
  expect(lines("builds")).toHaveLength(2);
  const swapped = await json("run", "--base-artifact", patch, "--patch-artifact", base);
  expect(swapped.error).toEqual({ message: expect.stringContaining("not swapped") });
});

test("a side from another build system keeps the patch's workloads, as a directory or a compressed tar in one", async () => {
  const config = {
    build: "echo 100 >built",
    workloads: "work.sh",
    tasks: { pack: { run: "sh work.sh", format: "json" } },
  };
  const { json } = createProject(config, { "work.sh": createReportCommand("$(cat built)") });
  const [directory, download] = [createTempDirectory(), createTempDirectory()];
  writeFileSync(join(directory, "built"), "50");
  writeFileSync(join(directory, "work.sh"), "exit 1");
  mkdirSync(join(directory, ".git"));
  writeFileSync(join(directory, ".git/HEAD"), "not ours");
  execFileSync("tar", ["-czf", join(download, "dist.tar.gz"), "-C", directory, "."]);
  expect((await json("run", "--base-artifact", directory)).metrics).toMatchObject([{ base: 50, patch: 100 }]);
  expect((await json("run", "--patch-artifact", download)).metrics).toMatchObject([{ base: 100, patch: 50 }]);
  expect((await json("run", "--base-artifact", directory, "--patch-artifact", directory)).code).toBe(2);
});
