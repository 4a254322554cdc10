import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { createTempDirectory, ROOT } from "../paths.ts";
import { COMMANDS, CommandFailure } from "./commands.ts";
import { expectProject, expectShape } from "./shapes.ts";
import facts from "./source-facts.json" with { type: "json" };

/** The plugin as it ships. */
export const PLUGIN = join(ROOT, "dist/evergreen");

export function readYaml(path: string) {
  return parse(readFileSync(path, "utf8"), { merge: true });
}

export function sampleProject(name: string) {
  return readYaml(join(ROOT, "workflows/evergreen", name));
}

/** `${name}`, `${name|default}` and `${name!|default}`, in every string of a value. */
function applyExpansions(value, expansions) {
  if (Array.isArray(value)) return value.map((item) => applyExpansions(item, expansions));
  if (typeof value === "object")
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, applyExpansions(item, expansions)]),
    );
  if (typeof value !== "string") return value;
  const expanded = value.replace(/\$\{(.*?)(?:(!?)\|(.*?))?\}/g, (_, name, orEmpty, fallback = "") =>
    orEmpty ? expansions[name] || fallback : (expansions[name] ?? fallback),
  );
  expect(expanded, "an unclosed expansion").not.toContain("${");
  return expanded;
}

/**
 * A fake Evergreen, which runs the tasks of a project's first variant for a version from `createVersion`.
 * Each task has its own working directory, and every file is validated against the structs in Evergreen's source.
 *
 * Options: `expansions` (the project's), `hostEnv`, `s3` (a map of objects), `functions` (the plugin's file), `createHosts(params)`, and
 * `loses(name)`, which says whether a task's host dies before it starts.
 */
export function createEvergreen(project, version, options = {}) {
  const plugin = readYaml(options.functions ?? join(PLUGIN, "functions.yml"));
  const functions = { ...plugin.functions, ...project.functions };
  for (const file of [plugin, project]) expectProject(file, "project", functions);
  const [variant] = project.buildvariants;
  const definitions = [...project.tasks];
  const groups = [];
  const queue = [...variant.tasks];
  const evergreen = {
    ...options,
    version,
    s3: options.s3 ?? new Map(),
    /** By name, in the order they ran. */
    tasks: {},
    generate(generated) {
      expectProject(generated, "generatedProject", functions);
      for (const { name } of generated.tasks)
        expect(definitions.map((task) => task.name)).not.toContain(name);
      // A variant that exists may only be given more tasks.
      expect(generated.buildvariants).toEqual([{ name: variant.name, tasks: expect.any(Array) }]);
      definitions.push(...generated.tasks);
      groups.push(...generated.task_groups);
      queue.push(...generated.buildvariants[0].tasks);
    },
    async run() {
      for (let unit = queue.shift(); unit; unit = queue.shift()) {
        const group = groups.find(({ name }) => name === unit.name);
        for (const name of group?.tasks ?? [unit.name])
          evergreen.tasks[name] = await runTask(name, unit, group);
      }
      return evergreen.tasks;
    },
  };

  async function runTask(name, unit, group) {
    const {
      commands,
      depends_on = [],
      must_have_test_results,
    } = definitions.find((one) => one.name === name);
    const workdir = createTempDirectory();
    mkdirSync(join(workdir, "tmp"));
    const expansions = {
      noisegate_plugin: PLUGIN,
      ...variant.expansions,
      ...version.expansions,
      ...options.expansions,
      ...{ workdir, build_variant: variant.name, task_name: name, task_id: `id_${name}`, execution: "0" },
    };
    const task = { unit, workdir, expansions, log: "", tests: [], files: {}, status: "blocked" };
    for (const { name: needed, status = "success" } of depends_on) {
      expect(Object.keys(evergreen.tasks)).toContain(needed);
      if (status !== "*" && evergreen.tasks[needed].status !== status) return task;
    }
    const ran = !options.loses?.(name) && (await runBlock(commands, task));
    await runBlock(group?.teardown_task ?? [], task);
    const lacksTests = must_have_test_results && task.tests.length === 0;
    const passed = ran && !lacksTests && task.tests.every(({ status }) => status !== "fail");
    task.status = passed ? "success" : "failed";
    const readOutput = (file) => JSON.parse(readFileSync(join(workdir, "noisegate-output", file), "utf8"));
    return { ...task, output: readOutput, checkRun: readCheckRun(task) };
  }

  async function runBlock(calls, task) {
    try {
      for (const call of calls)
        for (const command of call.func ? functions[call.func] : [call])
          await runCommand(command, call, task);
      return true;
    } catch (error) {
      if (!(error instanceof CommandFailure)) throw error;
      task.log += `${error.message}\n`;
      return false;
    }
  }

  async function runCommand({ command, params }, { vars = {} }, task) {
    // Afterwards Evergreen gives each name its earlier value, or an empty one.
    const earlier = Object.keys(vars).map((key) => [key, task.expansions[key] ?? ""]);
    Object.assign(task.expansions, applyExpansions(vars, task.expansions));
    const expandedParams = Object.entries(params).map(([name, value]) => [
      name,
      facts.expandedParameters[command].includes(name) ? applyExpansions(value, task.expansions) : value,
    ]);
    await COMMANDS[command](Object.fromEntries(expandedParams), task, evergreen);
    Object.assign(task.expansions, Object.fromEntries(earlier));
  }

  function readCheckRun({ unit, workdir, expansions }) {
    const path = unit.create_check_run && join(workdir, unit.create_check_run.path_to_outputs);
    if (expansions.requester !== "github_pr" || !path || !existsSync(path)) return undefined;
    const readOutput = JSON.parse(readFileSync(path, "utf8"));
    expectShape(readOutput, "checkRunOutput");
    return applyExpansions(readOutput, expansions);
  }

  return evergreen;
}
