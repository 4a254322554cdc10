import { isDynamicPattern } from "tinyglobby";
import { findBurstProblems } from "./bursts-schema.ts";
import { findHarnessProblems } from "./harness-schema.ts";
import type { Problem } from "./problems.ts";
import type { Config, TaskDefinition } from "./schema.ts";
import { findSizeAndBuildProblems } from "./size-and-build-tasks.ts";
import { suggestAlternative } from "./suggest.ts";
import { expandTasks } from "./tasks.ts";

/** The role of the node that every cluster has. It runs every service and load that names no other role. */
export const DRIVER = "driver";
const MAX_TASKS = 10_000;

/** The shards into which `shards` splits the driver, or `count` splits `cluster`. Empty if `shardCount` is 1. */
export function listSplitShardNames(shardCount: number, cluster = DRIVER): string[] {
  return shardCount > 1 ? Array.from({ length: shardCount }, (_, index) => `${cluster}-${index + 1}`) : [];
}

/** Returns the problems that involve several keys, each of which is valid alone. */
export function findInconsistencies(config: Config): Problem[] {
  const reserved = Object.entries(config.clusters)
    .filter(([, cluster]) => DRIVER in cluster.roles)
    .map(([name]) => ({
      path: ["clusters", name, "roles", DRIVER],
      message: "every cluster has one driver already: remove this role, or give load nodes another name",
    }));
  for (const name of listSplitShardNames(config.shards)) {
    if (!Object.hasOwn(config.clusters, name)) continue;
    reserved.push({ path: ["clusters", name], message: "`shards` uses this name: rename the cluster" });
  }
  for (const [cluster, { count }] of Object.entries(config.clusters)) {
    if (cluster === DRIVER && count > 1)
      reserved.push({ path: ["clusters", cluster], message: "`shards` uses this name: rename the cluster" });
    for (const name of listSplitShardNames(count, cluster)) {
      if (!Object.hasOwn(config.clusters, name)) continue;
      const message = `the \`count\` of the cluster ${cluster} uses this name: rename the cluster`;
      reserved.push({ path: ["clusters", name], message });
    }
  }
  const inTasks = Object.entries(config.tasks).flatMap(([name, task]) =>
    [
      ...(task.size || task.buildTime ? findSizeAndBuildProblems(task, config) : findHarnessProblems(task)),
      ...findReportingProblems(task),
      ...findBurstProblems(task),
      ...findPlacementProblems(task, config),
      ...findDependencyProblems(task),
    ].map(({ path, message }) => ({ path: ["tasks", name, ...path], message })),
  );
  // `findDuplicateNames` expands the matrix, which must first be known to be within MAX_TASKS.
  return [...reserved, ...(inTasks.length > 0 ? inTasks : findDuplicateNames(config))];
}

/** Finds tasks that share a name after matrix expansion, since only one of them would be measured. */
function* findDuplicateNames(config: Config): Iterable<Problem> {
  const names = new Set<string>();
  for (const { name, definition } of expandTasks(config)) {
    if (names.has(name)) {
      yield {
        path: ["tasks", definition],
        message: `a matrix also makes a task named "${name}": rename one`,
      };
    }
    names.add(name);
  }
}

function* findReportingProblems(task: TaskDefinition): Iterable<Problem> {
  if (task.mode === "lockstep" && task.format !== undefined) {
    yield {
      path: ["mode"],
      message:
        "lockstep pauses a command, which invalidates the metrics that it reports itself: write `concurrent`, or remove `format` to have Noisegate time it",
    };
  }
  if (task.mode === "concurrent" && task.format === undefined && task.harness === undefined) {
    yield {
      path: ["mode"],
      message: "concurrent rounds are for a command that times itself: add `format`, or write `lockstep`",
    };
  }
  if (task.output !== undefined && task.format === undefined) {
    yield { path: ["output"], message: "say how to read it: add `format: auto`, or name the format" };
  }
  if (task.output?.some((pattern) => isDynamicPattern(pattern) && /^\/|\.\./.test(pattern))) {
    yield {
      path: ["output"],
      message: "what this matches is removed before each trial, so keep a glob inside the checkout",
    };
  }
  if ((task.pattern !== undefined) !== (task.format === "pattern")) {
    yield {
      path: [task.pattern ? "pattern" : "format"],
      message: "`format: pattern` and `pattern` go together",
    };
  }
  const combinations = Object.values(task.matrix).reduce((count, values) => count * values.length, 1);
  if (combinations > MAX_TASKS) {
    yield { path: ["matrix"], message: `this makes ${combinations} tasks: keep to ${MAX_TASKS}` };
  }
  for (const [variable, values] of Object.entries(task.matrix)) {
    if (new Set(values).size < values.length) {
      yield { path: ["matrix", variable], message: "a value is listed twice: remove one" };
    }
  }
}

function* findPlacementProblems(task: TaskDefinition, config: Config): Iterable<Problem> {
  const cluster =
    task.cluster === undefined ? { roles: {} } : new Map(Object.entries(config.clusters)).get(task.cluster);
  if (cluster === undefined) {
    const help = suggestAlternative(
      task.cluster,
      Object.keys(config.clusters),
      "Define it under `clusters`.",
    );
    yield { path: ["cluster"], message: `there is no such cluster. ${help}` };
    return;
  }
  const roles = [DRIVER, ...Object.keys(cluster.roles)];
  const placements = [
    { path: ["on"], role: task.on },
    ...Object.entries(task.services).map(([name, { on }]) => ({ path: ["services", name, "on"], role: on })),
  ];
  for (const { path, role } of placements) {
    if (role === undefined || roles.includes(role)) continue;
    const help = task.cluster ? suggestAlternative(role, roles) : "Give the task a `cluster` that has it.";
    yield { path, message: `there is no such role. ${help}` };
  }
}

function* findDependencyProblems({ services }: TaskDefinition): Iterable<Problem> {
  for (const [name, { after }] of Object.entries(services)) {
    const path = ["services", name, "after"];
    for (const unknown of after.filter((other) => !Object.hasOwn(services, other))) {
      yield {
        path,
        message: `there is no service "${unknown}". ${suggestAlternative(unknown, Object.keys(services))}`,
      };
    }
    const awaited = new Set(after);
    for (const other of awaited) for (const next of services[other]?.after ?? []) awaited.add(next);
    if (awaited.has(name)) yield { path, message: "this service depends on itself: break the cycle" };
  }
}
