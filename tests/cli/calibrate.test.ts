import { expect, test } from "vitest";
import { parse } from "yaml";
import { runCli } from "../support/cli.ts";
import { createReportCommand, createRepository, SCRIPTED } from "../support/repository.ts";

function runCalibrate(tasks: object) {
  const { root, env } = createRepository({ cost: "100", "noisegate.yml": { budget: "30s", tasks } });
  return runCli(["calibrate", "--seed", "1"], { cwd: root, env });
}

test("calibrate prints YAML with a threshold for the noisy metric only", async () => {
  const varying = `echo >>"$OUT/trials"; ${createReportCommand('$((1000 + $(wc -l <"$OUT/trials") * 137 % 300))')}`;
  const { code, stdout } = await runCalibrate({
    steady: { ...SCRIPTED, threshold: "50%" },
    noisy: { run: varying, format: "json", threshold: "1%" },
  });
  expect(code).toBe(0);
  expect(parse(stdout)).toEqual({
    tasks: { noisy: { metrics: { cost: { threshold: expect.stringMatching(/^\d+%$/) } } } },
  });
  expect(stdout).toMatch(/steady +cost .* holds/);
});

test("a workload that fails ends the calibration with its output", async () => {
  const { code, stderr } = await runCalibrate({ broken: { run: "echo no such table; exit 1" } });
  expect(code).toBe(2);
  expect(stderr).toContain("no such table");
});
