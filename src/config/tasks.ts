import picomatch from "picomatch";
import { UserError } from "../util/errors.ts";
import { listLoadVariables } from "./bursts-schema.ts";
import type { Config, TaskDefinition } from "./schema.ts";
import { getImpliedKeys } from "./size-and-build-tasks.ts";
import { suggestAlternative } from "./suggest.ts";

/** One combination of a task definition's matrix, whose values are in `env`. */
export interface Task extends Omit<TaskDefinition, "matrix"> {
  /** The definition's name with its matrix values, such as `load[THREADS=4]`. */
  readonly name: string;
  /** Its key under `tasks`. */
  readonly definition: string;
  /** Set if it has `shareServices`: the variables that its services do not get. */
  readonly loadVariables?: readonly string[];
}

export interface Selection {
  /** Names or globs, of tasks or of their definitions. */
  readonly tasks?: readonly string[];
  readonly tags?: readonly string[];
}

export function expandTasks(config: Config): Task[] {
  return Object.entries(config.tasks).flatMap(([definition, { matrix, ...task }]) =>
    listCombinations(matrix).map((values) => {
      const label = values.map(([variable, value]) => `${variable}=${value}`).join(",");
      return {
        ...task,
        ...getImpliedKeys(task, config),
        ...(task.shareServices && { loadVariables: listLoadVariables({ ...task, matrix }) }),
        definition,
        name: label ? `${definition}[${label}]` : definition,
        env: { ...config.env, ...task.env, ...Object.fromEntries(values) },
      };
    }),
  );
}

function listCombinations(matrix: TaskDefinition["matrix"]): [string, string][][] {
  let rows: [string, string][][] = [[]];
  for (const [variable, values] of Object.entries(matrix)) {
    rows = rows.flatMap((row) => values.map((value): [string, string][] => [...row, [variable, value]]));
  }
  return rows;
}

/** Returns the tasks that match any of the names or tags, or all tasks if the selection is empty. */
export function selectTasks(tasks: readonly Task[], { tasks: names = [], tags = [] }: Selection): Task[] {
  if (names.length + tags.length === 0) return [...tasks];
  return tasks.filter(
    (task) => names.some((name) => isNamed(task, name)) || tags.some((tag) => task.tags.includes(tag)),
  );
}

/** Throws for a name or tag that matches no task, since a typo would silently narrow the gate. */
export function requireMatches(tasks: readonly Task[], { tasks: names = [], tags = [] }: Selection): void {
  for (const name of names) {
    if (tasks.some((task) => isNamed(task, name))) continue;
    const known = new Set(tasks.map((task) => task.definition));
    throw new UserError(`No task is named "${name}". ${suggestAlternative(name, [...known])}`);
  }
  const knownTags = new Set(tasks.flatMap((task) => task.tags));
  for (const tag of tags) {
    if (knownTags.has(tag)) continue;
    throw new UserError(
      `No task has the tag "${tag}". ${suggestAlternative(tag, [...knownTags], "Add `tags` to a task.")}`,
    );
  }
}

function isNamed(task: Task, name: string): boolean {
  return [task.name, task.definition].some(
    (candidate) =>
      candidate === name ||
      (name.includes("*") && picomatch.isMatch(candidate, name, { bash: true, nobracket: true })),
  );
}

/** Whether `task` has services or hooks, which may use state outside its checkout that two trials would share. */
export function managesState({ setup, check, cleanup, services }: Task): boolean {
  return (setup ?? check ?? cleanup ?? Object.keys(services)[0]) !== undefined;
}

export function getServiceVariables({ env, loadVariables = [] }: Task): Task["env"] {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !loadVariables.includes(name)));
}

/** Tasks with equal keys share one start of their services. Undefined without `shareServices`. */
export function getServiceKey(task: Task): string | undefined {
  if (!task.loadVariables) return undefined;
  const variables = Object.entries(getServiceVariables(task)).sort(([a], [b]) => (a < b ? -1 : 1));
  // `on` and `output` determine the load nodes' directories, which are created with the seeds.
  return JSON.stringify([task.cluster, task.services, variables, task.on, task.output !== undefined]);
}
