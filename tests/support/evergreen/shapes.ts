import { expect } from "vitest";
import facts from "./source-facts.json" with { type: "json" };

const JSON_TYPES = [
  [/^\[\]/, Array.isArray],
  [/^\*?string$/, (value) => typeof value === "string"],
  [/^\*?bool$/, (value) => typeof value === "boolean"],
  [/^\*?int\d*$/, Number.isInteger],
  [/^float64$/, Number.isFinite],
  [/^time\.Time$/, (value) => /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value)],
  [/^map\[string\]int32$/, (value) => Object.values(value).every((item) => item === (item | 0))],
];

/** Asserts that `value` matches the keys and types of one of Evergreen's structs. */
function expectKeys(value, keys, what) {
  expect(keys, `Evergreen's source has ${what}`).toBeDefined();
  for (const [key, item] of Object.entries(value)) {
    expect(Object.keys(keys), what).toContain(key);
    const fits = JSON_TYPES.find(([type]) => type.test(keys[key]))?.[1];
    expect(fits?.(item) ?? true, `${what}: ${key} is a ${keys[key]}`).toBe(true);
  }
}

export function expectShape(value, shape) {
  expectKeys(value, facts.shapes[shape], shape);
}

/** Asserts that a perf results file matches what `perf.send` reads. `metadata` is only for its successor. */
export function expectPerfResults(tests) {
  for (const test of tests) {
    expectShape(test, "perfTest");
    expectShape(test.info, "perfInfo");
    for (const { metadata: _, ...metric } of test.metrics) expectShape(metric, "perfMetric");
  }
}

/** Evergreen passes `${name}` through literally in any parameter that it does not expand. */
function expectExpandable({ command, params }) {
  for (const [name, value] of Object.entries(params)) {
    if (!facts.expandedParameters[command].includes(name))
      expect(JSON.stringify(value), `${command} does not expand ${name}`).not.toContain("${");
  }
}

function expectCommands(commands, functions) {
  for (const command of commands) {
    expectShape(command, "command");
    if (command.func) expect(Object.keys(functions)).toContain(command.func);
    else {
      expectKeys(command.params, facts.commands[command.command], command.command);
      expectExpandable(command);
    }
    expect([undefined, "test", "setup", "system"]).toContain(command.type);
  }
}

/** Checks a project file or a generated one, whose calls may name any of `functions`. */
export function expectProject(project, shape, functions) {
  expectShape(project, shape);
  for (const commands of Object.values(project.functions ?? {})) expectCommands(commands, {});
  for (const task of project.tasks ?? []) {
    expectShape(task, "task");
    expect(task.name).not.toMatch(/[ |&;$`'*?#%^@{}()<>]/);
    expectCommands(task.commands, functions);
    for (const dependency of task.depends_on ?? []) expectShape(dependency, "dependency");
  }
  for (const group of project.task_groups ?? []) {
    expectShape(group, "taskGroup");
    expectCommands(group.teardown_task, functions);
  }
  for (const variant of project.buildvariants ?? []) {
    expectShape(variant, "variant");
    for (const task of variant.tasks) {
      expectShape(task, "variantTask");
      expectShape(task.create_check_run ?? {}, "checkRun");
    }
  }
}
