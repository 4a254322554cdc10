import * as z from "zod";
import type { Problem } from "./problems.ts";
import type { TaskDefinition } from "./schema.ts";
import { createListSchema, variableSchema } from "./values.ts";

const MAX_BURSTS = 1000;

export const burstKeys = {
  bursts: z
    .int()
    .positive()
    .max(MAX_BURSTS)
    .optional()
    .describe("Runs of the command per side in each round. They alternate, on services that stay up"),
  shareServices: z
    .union([z.boolean(), createListSchema(variableSchema)])
    .default(false)
    .describe(
      "Lets tasks with equal services share one start. A list names the variables that the services do not read; `true` names those of `matrix`",
    ),
};

/** The variables that the services of `task` do not get, or undefined if it shares no services. */
export function listLoadVariables({ shareServices, matrix }: TaskDefinition): string[] | undefined {
  if (shareServices === false) return undefined;
  return shareServices === true ? Object.keys(matrix) : shareServices;
}

export function* findBurstProblems(task: TaskDefinition): Iterable<Problem> {
  const loadVariables = listLoadVariables(task);
  if (task.bursts !== undefined && task.run === "") {
    yield { path: ["bursts"], message: "only a `run` command can run in bursts: remove this key" };
  }
  if ((task.bursts ?? loadVariables) !== undefined && task.mode !== "auto" && task.mode !== "serial") {
    const key = task.bursts === undefined ? "shareServices" : "bursts";
    yield {
      path: ["mode"],
      message: `a task with \`${key}\` cannot run in ${task.mode} rounds: remove one of the two keys`,
    };
  }
  if (!loadVariables) return;
  if (Object.keys(task.services).length === 0) {
    yield { path: ["shareServices"], message: "the task has no `services`: add one, or remove this key" };
  }
  for (const [name, { run, seed, init, ready, env }] of Object.entries(task.services)) {
    const commands = [run, seed, init, ready.run].join("\n");
    for (const variable of loadVariables) {
      if (Object.hasOwn(env, variable) || !new RegExp(`\\$\\{?${variable}\\b`).test(commands)) continue;
      yield {
        path: ["shareServices"],
        message: `the service ${name} reads $${variable}, so its values cannot share a start: list only the variables that no service reads`,
      };
    }
  }
}
