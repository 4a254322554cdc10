import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";

test("`shards` divides a Go suite among jobs, and the gate gives one verdict", async () => {
  const readFixture = (path) => readFileSync(join(import.meta.dirname, "fixtures/go", path), "utf8");
  const paths = ["go.mod", "store/store_test.go", "store/testdata/cost"];
  const task = { harness: "go", bench: "Get", mode: "serial", benchtime: "1ms" };
  const repository = createRepository({
    ...Object.fromEntries(paths.map((path) => [path, readFixture(path)])),
    "noisegate.yml": { shards: 2, tasks: { go: { ...task, metrics: { "*GetAll": { threshold: "4%" } } } } },
  });
  repository.write({ "store/testdata/cost": "1500" });
  const runJson = async (...args) =>
    JSON.parse(
      (await runCli([...args, "--json", "-"], { cwd: repository.root, env: repository.env })).stdout,
    );

  const results = createTempDirectory();
  for (const { name } of (await runJson("plan")).shards) {
    const args = ["run", "--shard", name, "--json", join(results, `${name}.json`)];
    await runCli(args, { cwd: repository.root, env: repository.env });
  }
  const { verdict, error, metrics, plan } = await runJson("gate", results);
  expect({ verdict, error }).toEqual({ verdict: "regression" });
  expect(metrics.filter(({ gates }) => gates)).toMatchObject([
    { task: "go[store.BenchmarkGet]", verdict: "regression" },
    { task: "go[store.BenchmarkGetAll]", verdict: "pass", threshold: 0.04 },
  ]);
  expect(plan.tasks).toMatchObject(Array(2).fill({ errorShare: 0.5, roundsPerLayout: 3 }));
  expect((await runJson("gate", join(results, "driver-2.json"))).error.message).toContain('"driver-1"');
});
