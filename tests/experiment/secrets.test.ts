import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";

const SECRET = "made-up-4711";
const REPORT = 'echo "[{\\"name\\": \\"postgres $API_TOKEN\\", \\"value\\": 123456, \\"unit\\": \\"ms\\"}]"';
/** Reports a metric whose name holds the secret, then fails on its fourth trial and prints the secret. */
const TASK = {
  run: `${REPORT}; echo >>"$OUT/trials"; test $(wc -l <"$OUT/trials") -lt 4 || { echo "$API_TOKEN" >&2; exit 7; }`,
  format: "json",
  warmup: 0,
};

test.each([
  ["run", "rounds.jsonl"],
  ["calibrate", "rounds.jsonl"],
  ["study", "trials.jsonl"],
])("`%s` writes no secret to its output, journal or logs", async (command, journal) => {
  const repository = createRepository({ "noisegate.yml": { tasks: { load: TASK } } });
  repository.write({ "change.txt": "x" });
  const logs = createTempDirectory();
  const { code, stdout, stderr } = await runCli([command, "--logs", logs], {
    cwd: repository.root,
    env: { ...repository.env, API_TOKEN: SECRET, DB_PASSWORD: "postgres", PIN_SECRET: "123456" },
  });
  const files = readdirSync(logs, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"));
  expect(code, stderr).toBe(2);
  expect(stdout + stderr).toContain("***");
  expect([stdout, stderr, ...files].filter((text) => text.includes(SECRET))).toEqual([]);
  expect(readFileSync(join(logs, journal), "utf8")).toMatch(/"name":"postgres \*\*\*"[^}]*"value":123456/);
});

test("`compare` masks a credential in a metric's name", async () => {
  const path = join(createTempDirectory(), "samples.json");
  const samples = Array.from({ length: 8 }, () => ({
    name: "psql postgres://app:pw@db",
    value: 5,
    unit: "ms",
  }));
  writeFileSync(path, JSON.stringify(samples));
  writeFileSync(`${path}2`, JSON.stringify(samples));
  const { stdout, stderr } = await runCli(["compare", path, `${path}2`, "--json", "-"]);
  expect(JSON.parse(stdout).metrics, stderr).toMatchObject([{ name: "psql postgres://app:***@db", base: 5 }]);
});
