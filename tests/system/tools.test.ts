import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, TOOLS } from "../support/paths.ts";
import { createRepository, ONE_ROUND } from "../support/repository.ts";

const FIXTURES = join(import.meta.dirname, "fixtures/tools");
const FILES = Object.fromEntries(
  readdirSync(FIXTURES).map((name) => [name, readFileSync(join(FIXTURES, name), "utf8")]),
);
const ENV = { PATH: `${join(TOOLS, "tools/bin")}:${process.env.PATH}`, K6_NO_USAGE_REPORT: "true" };

// PostgreSQL refuses to run as root. A user namespace gives it another user id, and the same access to files.
const UNPRIVILEGED = process.getuid?.() === 0 ? "unshare --map-user=1000 --map-group=1000" : "";
const POSTGRES = {
  seed: `${UNPRIVILEGED} initdb --no-sync --auth=trust --username=bench --pgdata="$DATA_DIR"`,
  run: `chmod 700 "$DATA_DIR" && exec ${UNPRIVILEGED} postgres -F -D "$DATA_DIR" -h "$HOST" -p "$PORT" -k ""`,
  ready: { run: 'pg_isready -h "$HOST" -p "$PORT"' },
};
const DATABASE = '-h "$DB_HOST" -p "$DB_PORT" -U bench postgres';
const WEB = { web: { run: "exec node server.cjs" } };
const WRK = { run: 'wrk -t1 -c2 -d1 --latency "http://$WEB_HOST:$WEB_PORT/"', services: WEB };
const K6 = {
  run: "k6 run --quiet --address '' --iterations 20 --summary-export k6.json load.js",
  output: "k6.json",
  services: WEB,
};

function createVitestTask(directory: string, args: string) {
  const run = `ln -sfn "${join(directory, "node_modules")}" node_modules && node_modules/.bin/vitest bench --run --no-cache ${args}`;
  return { run, output: "bench.json" };
}

function createProject(task: object, settings: object = {}) {
  return createRepository({
    ...FILES,
    failing: "0",
    "noisegate.yml": { ...settings, tasks: { load: { warmup: 0, ...task } } },
  });
}

const SUCCESS = { "success rate": "% higher" };

test.each([
  [
    "pgbench",
    { setup: `pgbench -i -q ${DATABASE}`, run: `pgbench -t 50 -c 2 ${DATABASE}`, services: { db: POSTGRES } },
    { throughput: "tx/s higher", ...SUCCESS },
  ],
  [
    "redis-benchmark",
    {
      run: 'redis-benchmark -h "$DB_HOST" -p "$DB_PORT" -n 3000 -t set,get',
      services: { db: { run: 'exec redis-server --bind "$HOST" --port "$PORT" --save ""' } },
    },
    { SET: "req/s higher", GET: "req/s higher" },
  ],
  ["wrk", WRK, { throughput: "req/s higher", ...SUCCESS }],
  ["sysbench", { run: "sysbench cpu --events=200 run" }, { throughput: "events/s higher" }],
  [
    "fio",
    { run: 'fio --name=disk --directory="$DATA_DIR" --rw=randrw --size=2M --numjobs=2 --output-format=json' },
    { "disk read": "IOPS higher", "disk write": "IOPS higher", "disk success rate": "% higher" },
  ],
  [
    "iperf3",
    {
      run: 'iperf3 --client "$SINK_HOST" --port "$SINK_PORT" --bytes 50M --json',
      services: {
        sink: {
          run: 'exec iperf3 --server --bind "$HOST" --port "$PORT" --forceflush',
          ready: { log: "listening" },
        },
      },
    },
    { throughput: "bit/s higher" },
  ],
  ["k6", K6, { iterations: "iterations/s higher", "http_req_duration med": "ms lower", ...SUCCESS }],
  [
    "hyperfine",
    { run: "hyperfine -N --runs 3 --export-json times.json 'sleep 0.01'", output: "*.json" },
    { "sleep 0.01": "s lower" },
  ],
  [
    "vitest",
    createVitestTask(join(TOOLS, "vitest4"), "--outputJson bench.json v4"),
    { "v4.bench.js > join": "ms lower" },
  ],
  [
    "vitest",
    createVitestTask(ROOT, "--reporter=json --outputFile=bench.json v5"),
    { "text > join": "ms lower" },
  ],
])("the real %s runs on both sides, and its metrics gate (%#)", async (format, task, gating) => {
  const { result, stderr } = await createProject({ format, ...task }, ONE_ROUND).run([], ENV);
  expect(result.verdict, stderr).not.toBe("error");
  const metrics = result.metrics.filter(({ gates }) => gates);
  expect(Object.fromEntries(metrics.map(({ name, unit, better }) => [name, `${unit} ${better}`]))).toEqual(
    gating,
  );
  for (const { base, patch } of metrics) expect(Math.min(base ?? 0, patch ?? 0)).toBeGreaterThan(0);
});

test("a patch that is faster because half of its requests fail is a regression", async () => {
  const repository = createProject({ format: "auto", ...K6 });
  repository.write({ failing: "0.5" });
  const { code, result } = await repository.run([], ENV);
  expect(result.metrics.find(({ name }) => name === "success rate")).toMatchObject({
    verdict: "regression",
    base: 100,
    patch: 50,
  });
  expect(code).toBe(1);
});

test("a patch that fails every request is an error", async () => {
  const repository = createProject({ format: "auto", ...WRK });
  repository.write({ failing: "1" });
  const { code, stderr } = await repository.run([], ENV);
  expect(stderr).toMatch(/all \d+ requests failed/);
  expect(code).toBe(2);
});
