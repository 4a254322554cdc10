import { readFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { Session } from "../../src/experiment/session.ts";

/**
 * Runs only the first round of each task of the work tree against main. Returns, by task, "unaffected" or the reason to
 * measure it.
 */
export async function decideTasks(repository): Promise<Record<string, string>> {
  for (const [name, value] of Object.entries<string>(repository.env)) vi.stubEnv(name, value);
  const session = new Session({ cwd: repository.root, base: "main", policy: "patch", measureAll: false });
  await session
    .run(async () => {
      const { plan, runner } = await session.open();
      for (const { name } of plan.tasks)
        await runner.round({ task: name, kind: "warmup", order: ["base", "patch"] });
    })
    .finally(vi.unstubAllEnvs);
  const lines = readFileSync(join(session.logs as string, "unaffected.log"), "utf8")
    .trimEnd()
    .split("\n");
  return Object.fromEntries(lines.map((line) => line.split(/: (.*)/, 2)));
}
