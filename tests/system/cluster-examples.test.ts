import { join } from "node:path";
import { expect, test } from "vitest";
import type { Result } from "../../src/result/result.ts";
import { createExampleRepository, createMongodbRepository, readExampleConfig } from "../support/examples.ts";
import { TOOLS } from "../support/paths.ts";
import { ONE_ROUND } from "../support/repository.ts";

const env = { PATH: `${join(TOOLS, "tools/bin")}:${process.env.PATH}` };

function expectMeasured({ error, rounds }: Result, names: string[]) {
  expect(error).toBeUndefined();
  expect(rounds[0]?.trials).toHaveLength(2);
  for (const { samples } of rounds[0]?.trials ?? []) {
    expect(samples.filter(({ value }) => value > 0).map(({ name }) => name)).toEqual(
      expect.arrayContaining(names),
    );
  }
}

// The replica set runs in replica-set.test.ts.
test.each(["standalone", "sharded"])("the MongoDB example runs %s on one machine", async (topology) => {
  const { result } = await createMongodbRepository(ONE_ROUND).run(["--task", `${topology}[THREADS=8]`]);
  expectMeasured(result, ["insert", "index build", "mixed", "mixed p99"]);
});

test("the PostgreSQL example runs pgbench on a seeded server", async () => {
  const config = readExampleConfig("postgres");
  config.tasks.pgbench.env.SCALE = 1;
  config.tasks.pgbench.bursts = 2;
  const project = createExampleRepository("postgres", { "noisegate.yml": { ...config, ...ONE_ROUND } });
  const { result } = await project.run(["--task", "pgbench[CLIENTS=8]"], env);
  expectMeasured(result, ["throughput"]);
});

test("the Redis example loads its server from two nodes", async () => {
  const config = readExampleConfig("redis");
  config.tasks["get-set"].bursts = 2;
  const { result } = await createExampleRepository("redis", {
    "noisegate.yml": { ...config, ...ONE_ROUND },
  }).run([], env);
  expectMeasured(result, ["SET", "GET"]);
  expect(result.rounds[0]?.trials[0]?.samples[0]?.repeats).toHaveLength(2 * 2);
});
