import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { COMMANDS } from "../../src/action/commands.ts";
import { findExcessPermissions } from "../support/github/workflow-rules.ts";
import { ROOT } from "../support/paths.ts";

// tests/action/inputs.test.ts checks action.yml against the code's inputs. This file checks everything else
// against action.yml.

const readProjectFile = (path: string) => readFileSync(join(ROOT, path), "utf8");
const listFiles = (directory: string, ending: string) =>
  readdirSync(join(ROOT, directory), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => `${directory}/${name}`);
const action = parse(readProjectFile("action.yml"));
const gate = parse(readProjectFile(".github/workflows/gate.yml")).on.workflow_call;
const docs = listFiles("docs", ".md").map(readProjectFile);
const workflows = [...listFiles(".github/workflows", ".yml"), ...listFiles("workflows/github", ".yml")];
const reusable = workflows.filter((path) => parse(readProjectFile(path)).on?.workflow_call);
const examples = docs.flatMap((page) =>
  [...page.matchAll(/```yaml\n([\s\S]*?)```/g)].flatMap(([, block]) =>
    block.includes("OWNER/noisegate") ? block : [],
  ),
);

/** Every step or job, at any depth. */
function usesIn(node) {
  if (!(node instanceof Object)) return [];
  return [...(typeof node.uses === "string" ? [node] : []), ...Object.values(node).flatMap(usesIn)];
}
const uses = [...workflows.map(readProjectFile), ...examples].flatMap((text) => usesIn(parse(text)));
const isAction = (step) => /^(OWNER\/noisegate@|\.\/$)/.test(step.uses);
const listUndeclared = (given, declared) =>
  Object.keys(given ?? {}).filter((name) => !Object.hasOwn(declared ?? {}, name));

/** The names in the first column of Markdown tables. */
function listRowNames(text: string) {
  return [...text.matchAll(/^\| (`.*?) \|/gm)].flatMap(([, cell]) => cell.match(/(?<=`)[\w-]+(?=`)/g) ?? []);
}

test("every step that uses the action, in a workflow or in the docs, gives only its inputs and commands", () => {
  const steps = uses.filter(isAction);
  expect(steps.length).toBeGreaterThan(5);
  expect(steps.flatMap((step) => listUndeclared(step.with, action.inputs))).toEqual([]);
  const commands = steps.flatMap(({ with: { command = "run" } = {} }) =>
    command.startsWith("$") ? command.match(/(?<=')[\w-]+(?=')/g) : command,
  );
  expect(commands.filter((command) => !Object.hasOwn(COMMANDS, command))).toEqual([]);
});

test("action.yml declares the outputs that the code sets, and workflows read no other", () => {
  const code = listFiles("src/action", ".ts").map(readProjectFile).join("\n");
  const set = new Set([...code.matchAll(/setOutput\(\s*"([\w-]+)"/g)].map(([, name]) => name));
  expect(Object.keys(action.outputs).sort()).toEqual([...set].sort());
  const readOutputs = workflows.flatMap((path) => {
    const ids = usesIn(parse(readProjectFile(path)))
      .filter(isAction)
      .map(({ id }) => id);
    const references = [...readProjectFile(path).matchAll(/steps\.([\w-]+)\.outputs\.([\w-]+)/g)];
    return references.flatMap(([, id, name]) => (ids.includes(id) ? name : []));
  });
  expect(readOutputs).toContain("verdict");
  expect(readOutputs.filter((name) => !set.has(name))).toEqual([]);
});

test("every caller, shipped or in the docs, gives only the inputs and secrets of its workflow, and the permissions that it needs", () => {
  const callers = uses.filter((job) => job.uses.startsWith("OWNER/noisegate/"));
  expect(callers.length).toBeGreaterThan(3);
  for (const caller of callers) {
    const { on, jobs } = parse(readProjectFile(caller.uses.replace(/^OWNER\/noisegate\/|@.*/g, "")));
    expect(listUndeclared(caller.with, on.workflow_call.inputs), caller.uses).toEqual([]);
    expect(listUndeclared(caller.secrets, on.workflow_call.secrets), caller.uses).toEqual([]);
    if (!caller.permissions) continue;
    expect(findExcessPermissions({ jobs }, caller.permissions), caller.uses).toEqual([]);
    const usesAws = Boolean(caller.with?.role ?? caller.with?.["history-role"]);
    expect("id-token" in caller.permissions, caller.uses).toBe(usesAws);
  }
});

test.each(reusable)("%s uses each of its inputs and secrets, and the docs name them", (path) => {
  const { inputs = {}, secrets = {} } = parse(readProjectFile(path)).on.workflow_call;
  const names = Object.entries({ inputs, secrets }).flatMap(([kind, all]) =>
    Object.keys(all).map((name) => [kind, name]),
  );
  expect(
    names.filter(([kind, name]) => !new RegExp(`${kind}\\.${name}(?![\\w-])`).test(readProjectFile(path))),
  ).toEqual([]);
  expect(names.filter(([, name]) => !docs.some((page) => page.includes(`\`${name}\``)))).toEqual([]);
});

test.each([
  ["docs/action.md", "## Commands", { command: {}, ...COMMANDS }],
  ["docs/action.md", "## Inputs", action.inputs],
  ["docs/action.md", "## Outputs", action.outputs],
  ["docs/workflows.md", "## Inputs and secrets", { ...gate.inputs, ...gate.secrets }],
])("%s lists under %j only what is declared, and some table has each of those", (page, heading, declared) => {
  const section = readProjectFile(page).split(`${heading}\n`)[1].split(/^#/m)[0];
  expect(listRowNames(section).filter((name) => !Object.hasOwn(declared, name))).toEqual([]);
  const listed = docs.flatMap(listRowNames);
  expect(Object.keys(declared).filter((name) => !listed.includes(name))).toEqual([]);
});

test("the jobs that run a patch's code can only read the repository, and no shell line holds an expression", () => {
  const { build, measure } = parse(readProjectFile(".github/workflows/gate.yml")).jobs;
  expect([build.permissions, measure.permissions]).toEqual([{ contents: "read" }, { contents: "read" }]);
  expect(JSON.stringify(measure)).not.toContain("secrets.");
  const steps = workflows.flatMap((path) =>
    Object.values(parse(readProjectFile(path)).jobs).flatMap((job) => job.steps ?? []),
  );
  expect(steps.filter(({ run }) => run?.includes("${{"))).toEqual([]);
});

test("an abandoned job is cancelled through its driver's concurrency group, which act does not enforce", () => {
  const { measure, abandon } = parse(readProjectFile(".github/workflows/gate.yml")).jobs;
  expect(measure.concurrency.group).toMatch(/^\$\{\{ matrix\.label \|\| .*run_id.*name.*job-index\) \}\}$/);
  expect(abandon.concurrency.group).toMatch(/^\$\{\{ matrix\.label \}\}$/);
  expect([abandon.concurrency["cancel-in-progress"], abandon.permissions]).toEqual([true, {}]);
});

test("the nightly workflow cancels an abandoned job the same way, and measures with read access only", () => {
  const { measure, abandon } = parse(readProjectFile(".github/workflows/nightly.yml")).jobs;
  expect(measure.concurrency.group).toMatch(/^\$\{\{ needs\.prepare\.outputs\.label \|\| .*run_id/);
  expect(abandon.concurrency.group).toMatch(/^\$\{\{ needs\.prepare\.outputs\.label \}\}$/);
  expect([abandon.concurrency["cancel-in-progress"], measure.permissions]).toEqual([
    true,
    { contents: "read" },
  ]);
});
