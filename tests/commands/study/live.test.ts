import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../../src/config/load.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { createReportCommand, createRepository, SCRIPTED } from "../../support/repository.ts";
import { createCounterExpression, runStudy } from "../../support/study.ts";

const createTask = (expression: string, more = {}) => ({
  run: createReportCommand(expression),
  format: "json",
  ...more,
});

test("two local variants alternate on one build, 5 by 5, and repeats are not reported as machines", async () => {
  const disk = createTempDirectory();
  const load = createTask(`$((LEVEL + SWING * (${createCounterExpression("$LEVEL")} % 4)))`, {
    setup: 'echo "$DATA_DIR" >>"$OUT/data"',
  });
  const variants = {
    loud: { env: { LEVEL: 1000, SWING: 200 }, price: 1 },
    quiet: { env: { LEVEL: 650, SWING: 1 }, dataFolder: disk, price: 4 },
  };
  const repository = createRepository({
    "noisegate.yml": {
      build: 'echo built >>"$OUT/builds"',
      tasks: { load },
      study: { variants, needs: { cost: "2 s" } },
    },
  });
  const { code, stderr, study } = await runStudy(repository);
  expect(code, stderr).toBe(0);
  expect(repository.lines("builds")).toHaveLength(1);
  expect(study.series.slice(0, 2)).toMatchObject([
    { name: "load: cost", variant: "loud", count: 25, min: 1000, max: 1600, meetsGoal: false },
    { variant: "quiet", count: 25, meetsGoal: true, hostEffect: { f: null, p: null, answer: "one machine" } },
  ]);
  expect(study.series[0].clusters.map(({ name }) => name)).toEqual(
    [1, 2, 3, 4, 5].map((index) => `repeat ${index}`),
  );
  expect(study.series.some(({ kind }) => kind === "canary")).toBe(true);
  expect(study.rankings[0].variants).toMatchObject([{ variant: "quiet", rank: 1 }, { rank: 2 }]);
  expect(study.rankings[0].variants[0].speed.estimate).toBeGreaterThan(1.8);
  expect(study.needs.cheapest).toBe("loud");
  expect(study.trials.map(({ variant }) => variant[0]).join("")).toMatch(/^(lq|ql){26}$/);
  expect(repository.lines("data").filter((directory) => directory.startsWith(disk))).toHaveLength(26);
  expect(readdirSync(disk)).toEqual([]);
  expect(stderr).toContain("Repeats on one machine are not separate machines");
  expect(stderr).toContain("load: cost: a budget of 10m resolves");
});

test("the advice removes saturated levels and adds warm-up, as valid config YAML", async () => {
  const rate =
    'echo "[{\\"name\\": \\"rate\\", \\"value\\": $((THREADS < 4 ? THREADS : 4)), \\"unit\\": \\"ops/s\\"}]"';
  const tasks = {
    scale: { run: rate, format: "json", warmup: 0, matrix: { THREADS: [1, 4, 16] } },
    cold: createTask(`$((${createCounterExpression("cold")} < 4 ? 200 : 100))`),
    loud: createTask(`$((100 + ${createCounterExpression("loud")} * 37 % 61))`),
  };
  const repository = createRepository({ "noisegate.yml": { budget: "2s", tasks } });
  const { study, stderr } = await runStudy(repository, ["--clusters", "1", "--trials", "10"]);
  const pasted = parse(study.advice.config).tasks;
  expect(pasted, stderr).toMatchObject({ scale: { matrix: { THREADS: [1, 4] } }, cold: { warmup: 3 } });
  expect([pasted.scale.warmup, pasted.loud?.warmup]).toEqual([undefined, undefined]);
  expect(stderr).toMatch(
    /loud: cost: a budget of 2s resolves (no threshold|about \d+%, so its threshold of 5% does not hold)/,
  );
  const merged = Object.entries(tasks).map(([name, own]) => [name, { ...own, ...pasted[name] }]);
  expect(parseConfig(JSON.stringify({ tasks: Object.fromEntries(merged) }), "merged").tasks.cold.warmup).toBe(
    3,
  );
});

test("a failed trial is an error that keeps the samples so far", async () => {
  const load = createTask("7", { check: `test ${createCounterExpression("n")} -lt 4` });
  const { code, study } = await runStudy(createRepository({ "noisegate.yml": { tasks: { load } } }));
  expect(code).toBe(2);
  expect(study.error).toMatchObject({ task: "load", message: expect.stringContaining("The check") });
  expect(study.series[0].count).toBe(2);
});

test.each([
  [{ tuning: { noSmt: false } }, /a study never tunes your hosts/],
  [{ dataFolder: "/no/such/folder" }, /local has no writable directory \/no\/such\/folder/],
  [{ ec2: { tenancy: "mine" } }, /study\.variants\.invalidVariant\.ec2\.tenancy/],
])("the variant %j is refused before any trial", async (invalidVariant, message) => {
  const config = {
    tasks: { load: createTask(createCounterExpression("n")) },
    study: { variants: { usual: null, invalidVariant } },
  };
  const repository = createRepository({ "noisegate.yml": config });
  const { code, stderr } = await runStudy(repository);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  expect(repository.lines("n")).toEqual([]);
});

test("A/A runs count the false alarms of a non-reproducible build", async () => {
  // The patch is built first, and only its first build is slow.
  const build = `echo $((${createCounterExpression("builds")} == 1 ? 150 : 100)) >cost`;
  const repository = createRepository({ "noisegate.yml": { build, tasks: { load: SCRIPTED } } });
  const { code, stderr, study } = await runStudy(repository, ["--aa", "2"]);
  expect(code, stderr).toBe(0);
  expect(study.gate).toMatchObject({
    runs: [{ verdict: "regression" }, { verdict: "pass" }],
    falseAlarms: { estimate: 0.5 },
    inconclusive: { estimate: 0 },
    metrics: [{ name: "load: cost", falseAlarms: 1 }],
  });
  expect(stderr).toContain("False alarms: 1 of 2 runs");
});

test("a note names a metric that is left out because it has no direction", async () => {
  const report =
    '[{"name": "cost", "value": 1, "unit": "ms"}, {"name": "depth", "value": 1, "unit": "levels"}]';
  const load = { run: `echo '${report}'`, format: "json", warmup: 0, metrics: { depth: { gates: false } } };
  const repository = createRepository({ "noisegate.yml": { tasks: { load } } });
  const { study, stderr } = await runStudy(repository, ["--clusters", "1", "--trials", "2"]);
  expect(study.notes, stderr).toContainEqual(expect.stringMatching(/^Left out.*"levels"/));
});
