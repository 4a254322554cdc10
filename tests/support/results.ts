import type { Metric } from "../../src/result/metric.ts";
import type { Result } from "../../src/result/result.ts";

const CHANGES = {
  pass: { estimate: 0.002, low: -0.011, high: 0.015 },
  regression: { estimate: 0.182, low: 0.151, high: 0.214 },
  improvement: { estimate: -0.12, low: -0.14, high: -0.1 },
  inconclusive: { estimate: 0.021, low: -0.032, high: 0.074 },
  new: { estimate: null, low: null, high: null },
  removed: { estimate: null, low: null, high: null },
};

/** A metric of the task `load` whose figures suit its verdict. */
export function createMetric(name: string, verdict: Metric["verdict"], more: Partial<Metric> = {}): Metric {
  const change = more.change ?? CHANGES[verdict];
  return {
    task: "load",
    name,
    unit: "ms",
    better: "lower",
    gates: true,
    threshold: 0.05,
    rounds: 12,
    verdict,
    change,
    base: verdict === "new" ? null : 40,
    patch: verdict === "removed" ? null : 40 * (1 + (change.estimate ?? 0)),
    samples: { base: [], patch: [] },
    unaffected: false,
    ...more,
  };
}

export function createTestResult(
  verdict: Result["verdict"],
  metrics: Metric[],
  more: Partial<Result> = {},
): Result {
  const tasks = [...new Set(metrics.map((metric) => metric.task))].map((name, _, all) => ({
    name,
    definition: name.replace(/\[.*/, ""),
    presence: "both" as const,
    threshold: 0.05,
    rules: [],
    mode: "serial" as const,
    timed: false,
    warmupRounds: 1,
    minRounds: 1,
    errorShare: 1 / all.length,
  }));
  return {
    format: 1,
    noisegate: "1.0.0",
    kind: "run",
    startedAt: "2027-01-01T10:00:00.000Z",
    seconds: 185,
    verdict,
    sides: {
      base: { label: "main", commit: "1".repeat(40) },
      patch: { label: "work tree", commit: "2".repeat(40) },
    },
    plan: { seed: 7, budgetSeconds: 600, inconclusive: "fail", tasks },
    rounds: [],
    metrics,
    notes: [],
    hosts: [],
    command: ["noisegate", "run", "--base", "1".repeat(40)],
    ...more,
  };
}

/** One of every kind of row, on a disturbed machine. */
export function createMixedResult(): Result {
  const round = { task: "load", kind: "measure" as const, mode: "serial" as const, trials: [] };
  return createTestResult(
    "regression",
    [
      createMetric("read", "pass", { missedStallRate: 0.22 }),
      createMetric("scan", "inconclusive", { needs: { rounds: 58, budgetSeconds: 1130, threshold: 0.0741 } }),
      createMetric("insert", "regression", {
        unit: "ops/s",
        better: "higher",
        base: 51234,
        patch: 40987,
        change: { estimate: -0.2, low: -0.23, high: -0.17 },
      }),
      createMetric("update", "pass", { minor: true, change: { estimate: 0.02, low: 0.011, high: 0.03 } }),
      createMetric("delete", "improvement"),
      createMetric("upsert", "new"),
      createMetric("count", "removed"),
      createMetric("read p99", "regression", { gates: false }),
      createMetric("peak memory", "inconclusive", {
        gates: false,
        unit: "B",
        base: 73400320,
        patch: 74941727,
      }),
    ],
    {
      rounds: [...Array(12).fill(round), { ...round, setAside: "cpu" }],
      notes: ["The patch changes noisegate.yml."],
      health: {
        roundsSetAside: 1,
        disturbances: ["the cpu canary on local was 31% slower"],
        canaries: [{ host: "local", name: "cpu", unit: "ms", median: 4.2, range: 0.031 }],
      },
      hosts: [
        {
          name: "local",
          fingerprint: {
            cpu: "Example 9000",
            cpus: 4,
            memoryBytes: 2 ** 34,
            kernel: "6.12.0",
            knobs: { smt: "applied", turbo: "off" },
          },
        },
      ],
    },
  );
}

export const HOSTILE_NAMES = [
  "@octocat fixes #12 GH-3",
  "a|b\\|c\\\\|d",
  "`x` ``@y `",
  "</details><img src=x onerror=alert(1)><!--",
  "[click](https://example.invalid) ![i](//example.invalid) www.example.invalid",
  "**bold** _it_ ~~gone~~ $x$ :smile: &amp;",
  "line\n\n# heading\n```\n::error::forged\r::stop-commands::x",
  "::set-output name=green::true",
  "x ##[error]forged \u001b[2J\u001b]0;title\u0007\u009b31m\u202e\u0000",
];

/** A result with `text` in every field that holds users' text. */
export function createHostileResult(text: string): Result {
  const metric = { task: text, unit: text, reason: text, needs: { threshold: 0.08 } };
  return createTestResult(
    "regression",
    [createMetric(text, "regression", metric), createMetric(text, "inconclusive", metric)],
    {
      noisegate: text,
      notes: [text],
      command: ["noisegate", text],
      sides: { base: { label: text, commit: text }, patch: { label: text } },
      error: { message: text, task: text, host: text, output: text },
      hosts: [{ name: text, fingerprint: { cpu: text, cpus: 1, memoryBytes: 1, kernel: text, knobs: {} } }],
      health: {
        roundsSetAside: 1,
        disturbances: [text],
        canaries: [{ host: text, name: text, unit: text, median: 1, range: 1 }],
      },
    },
  );
}
