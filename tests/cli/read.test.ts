import { spawnSync } from "node:child_process";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FIXTURES } from "../formats/support.ts";
import { runCli } from "../support/cli.ts";
import { CLI, createTempDirectory } from "../support/paths.ts";

test("read shows each metric, and writes every value as JSON", async () => {
  const json = join(createTempDirectory(), "metrics.json");
  const { code, stdout } = await runCli(["read", "pgbench.txt", "pgbench.txt", "--json", json], {
    cwd: FIXTURES,
  });
  expect(code).toBe(0);
  expect(stdout).toBe(
    [
      "3 metrics, read as pgbench.",
      "",
      "Metric            Median  Values  Better  Gates",
      "throughput    4,236 tx/s       2  higher  yes",
      "latency mean      472 µs       2  lower   no",
      "success rate       100 %       2  higher  yes",
      "",
    ].join("\n"),
  );
  expect(JSON.parse(readFileSync(json, "utf8")).metrics[0].values).toEqual([4235.583134, 4235.583134]);
});

test("read tries a pattern, says how to set a direction, and prints no workflow command", async () => {
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, "out.txt"), "::error::x=7\n");
  const { stdout } = await runCli(["read", "out.txt", "--pattern", "(?<name>.*)=(?<value>.*)"], { cwd });
  expect(stdout).toContain("not set");
  expect(stdout).toContain("{ better: higher }");
  expect(stdout).not.toMatch(/^::/m);
});

test("read fails on a failed run", async () => {
  const { code, stderr } = await runCli(["read", "wrk-all-failed.txt"], { cwd: FIXTURES });
  expect(code).toBe(2);
  expect(stderr).toContain("wrk-all-failed.txt: all 41443 requests failed");
});

test("a file that may not fit in memory is refused before it is read", async () => {
  const path = join(createTempDirectory(), "large.json");
  writeFileSync(path, "");
  truncateSync(path, 100e6);
  const { code, stderr } = await runCli(["read", path], { env: { NODE_OPTIONS: "--max-old-space-size=64" } });
  expect(code).toBe(2);
  expect(stderr).toContain("--max-old-space-size=954");
});

test("- reads standard input, once", () => {
  const runWithInput = (...args: string[]) =>
    spawnSync(process.execPath, [CLI, "read", ...args], {
      input: "BenchmarkA 1 5 ns/op\n",
      encoding: "utf8",
    });
  expect(runWithInput("-").stdout).toMatch(/BenchmarkA +5 ns/);
  expect(runWithInput("-", "-")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("already been read"),
  });
});
