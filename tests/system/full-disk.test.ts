import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CLI } from "../support/paths.ts";
import { createRepository, SCRIPTED } from "../support/repository.ts";

test("a full disk is named, is blamed on no side, and costs no sample", () => {
  const fill = "echo >> count; [ $(wc -l < count) -lt 3 ] || cat /dev/zero > $NOISEGATE_CACHE/fill";
  const project = createRepository({
    "noisegate.yml": { tasks: { load: { ...SCRIPTED, setup: fill } } },
    cost: "100",
  });
  const script = 'mount -t tmpfs -o size=8m small "$NOISEGATE_CACHE" && exec "$@" run --json -';
  const { status, stdout } = spawnSync(
    "unshare",
    ["--map-root-user", "--mount", "sh", "-c", script, "sh", process.execPath, CLI],
    { cwd: project.root, env: { ...process.env, ...project.env }, encoding: "utf8" },
  );
  expect(status).toBe(2);
  const { error, rounds } = JSON.parse(stdout);
  expect(error.message).toMatch(/^The disk that holds .* is full/);
  expect(error.side).toBeUndefined();
  expect(rounds).toHaveLength(2);
});
