import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory } from "../support/paths.ts";
import { createReportCommand, createRepository } from "../support/repository.ts";

test("each side imports its own copy of a Python package that is installed as editable", async () => {
  const tasks = { load: { run: createReportCommand("$(python3 -m shop)"), format: "json" } };
  const project = createRepository({
    "noisegate.yml": { tasks },
    "pyproject.toml": "",
    "src/shop.py": "print(1)",
  });
  project.write({ "src/shop.py": "print(2)" });
  const PYTHONUSERBASE = createTempDirectory();
  const env = { ...process.env, PYTHONUSERBASE };
  const packages = execFileSync("python3", ["-m", "site", "--user-site"], { env, encoding: "utf8" }).trim();
  mkdirSync(packages, { recursive: true });
  writeFileSync(join(packages, "__editable__.shop.pth"), join(project.root, "src"));
  const { result } = await project.run([], { PYTHONUSERBASE });
  expect(result.metrics.filter(({ gates }) => gates)).toMatchObject([
    { verdict: "regression", base: 1, patch: 2 },
  ]);
});
