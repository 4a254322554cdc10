import { expect, test } from "vitest";
import { createRepository, SCRIPTED } from "../../support/repository.ts";

test("a missing required setting stops a run before any trial, and in CI a patch cannot drop it", async () => {
  const tasks = { load: SCRIPTED };
  const tuning = { dataVolume: { mount: "/no-such-volume", required: true } };
  const project = createRepository({ "noisegate.yml": { tuning, tasks }, cost: "100" });
  project.write({ "noisegate.yml": { tasks } });
  const { code, stderr, result } = await project.run([], { CI: "true" });
  expect([code, result.rounds]).toEqual([2, []]);
  expect(stderr).toMatch(/local: dataVolume (is|failed)/);
});
