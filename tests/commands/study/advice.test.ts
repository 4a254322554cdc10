import { expect, test } from "vitest";
import { createAdvice } from "../../../src/commands/study/advice.ts";
import { computeNoise } from "../../../src/commands/study/noise.ts";
import { collectSamples } from "../../../src/commands/study/samples.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { expandTasks } from "../../../src/config/tasks.ts";
import { createPlan } from "../../../src/experiment/plan/create-plan.ts";

/**
 * Returns the advice for 5 by 5 trials of a timed command whose time is from `level` to `level * (1 +
 * amplitude)`.
 */
function computeAdvice(level: number, amplitude: number, length = 25) {
  const config = parseConfig("tasks: { pack: { run: ./pack } }", "noisegate.yml");
  const tasks = expandTasks(config);
  const plan = createPlan(tasks, { patch: config, policy: config }, {});
  const trials = Array.from({ length }, (_, index) => {
    const value = level * (1 + (amplitude * ((index * 7) % 11)) / 10);
    const cluster = `cluster-${index % 5}`;
    const samples = [{ name: "wall time", value, unit: "s", better: "lower", role: "primary" }];
    return {
      task: "pack",
      cluster,
      machines: [cluster],
      kind: "measure",
      start: index,
      seconds: value,
      samples,
      canaries: [],
    };
  });
  const series = collectSamples(trials, plan, [undefined]).map((samples) => computeNoise(samples, 0.1));
  return createAdvice({ config, tasks, plan, trials, series });
}

test("short trials are reported only if they are noisy", () => {
  expect(computeAdvice(0.02, 0.5).findings[0]).toMatch(
    /trials of only 25 ms. Give its command about 40 times the work/,
  );
  expect(computeAdvice(0.02, 0.5, 1).findings.join()).not.toContain("misses the goal");
  // Thousands of these trials fit the budget.
  expect(computeAdvice(0.02, 0.5).config).toBeUndefined();
  expect(computeAdvice(0.02, 0.01)).toEqual({
    findings: [expect.stringMatching(/its threshold of 5% holds/)],
  });
});

test("slow, noisy trials get the threshold that the budget resolves", () => {
  const { findings, config } = computeAdvice(10, 0.3);
  expect(findings).toEqual([
    expect.stringMatching(/a budget of 10m resolves about \d+%, so its threshold of 5% does not hold/),
  ]);
  expect(config).toContain(`"wall time": { threshold: ${/resolves about (\d+%)/.exec(findings[0])[1]} }`);
});
