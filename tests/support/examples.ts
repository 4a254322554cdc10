import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT, TOOLS } from "./paths.ts";
import { createRepository, type Files } from "./repository.ts";

export function readExampleConfig(name: string) {
  return parse(readFileSync(join(ROOT, "examples", name, "noisegate.yml"), "utf8"), { merge: true });
}

/** Creates a repository with the example `name`, and commits `changes` on top. */
export function createExampleRepository(name: string, changes: Files) {
  const repository = createRepository({});
  cpSync(join(ROOT, "examples", name), repository.root, { recursive: true });
  repository.commit(changes);
  // With a clean work tree, the base is the parent commit, which must have the example too.
  repository.commit({});
  return repository;
}

/**
 * Creates the MongoDB example with very short trials. Its build links to the installed server instead of
 * downloading one.
 */
export function createMongodbRepository(changes: object = {}) {
  const config = readExampleConfig("mongodb");
  // One burst for each phase of the workload.
  for (const task of Object.values<{ bursts: number }>(config.tasks)) task.bursts = 3;
  return createExampleRepository("mongodb", {
    "noisegate.yml": {
      ...config,
      build: `ln -s ${TOOLS}/mongodb-8.0 mongodb; ln -s ${ROOT}/node_modules node_modules`,
      env: { ...config.env, DOCUMENTS: 500, DURATION: 0.1 },
      ...changes,
    },
  });
}
