import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseDocument, visit } from "yaml";
import {
  getRawSettings,
  readExpansions,
  settingsSchema,
  taskExpansionsSchema,
} from "../../src/evergreen/expansions.ts";
import { readYaml, sampleProject } from "../support/evergreen/evergreen.ts";
import { expectProject } from "../support/evergreen/shapes.ts";
import facts from "../support/evergreen/source-facts.json" with { type: "json" };
import { ROOT } from "../support/paths.ts";

const FILE = join(ROOT, "workflows/evergreen/functions.yml");
const plugin = readYaml(FILE);
const given = Object.keys(taskExpansionsSchema.shape);
const settings = Object.keys(settingsSchema.shape);
const env = {
  ...Object.fromEntries(given.map((name) => [name, "1".repeat(40)])),
  execution: "0",
  github_pr_number: "",
};

test("the functions and the sample projects use only the commands, keys and types in Evergreen's source", () => {
  expect(Object.keys(plugin)).toEqual(["functions"]);
  for (const project of [plugin, sampleProject("project.yml"), sampleProject("sharded-project.yml")])
    expectProject(project, "project", plugin.functions);
  expect(facts.expansions).toEqual(expect.arrayContaining([...given, "version_id", "project_id"]));
});

test("the check rejects a parameter that Evergreen lacks, and one of the wrong type", () => {
  const withParams = (params) => () =>
    expectProject({ functions: { get: [{ command: "s3.get", params }] } }, "project", {});
  expect(withParams({ optinal: "true" })).toThrow("optinal");
  expect(withParams({ optional: true })).toThrow("optional is a string");
  expect(withParams({ region: `\${region}` })).toThrow("s3.get does not expand region");
});

test("the nightly functions pass the same checks", () => {
  const nightly = sampleProject("nightly.yml");
  expectProject(nightly, "project", {});
  expectProject(sampleProject("nightly-project.yml"), "project", {
    ...plugin.functions,
    ...nightly.functions,
  });
});

test.each(["functions.yml", "nightly.yml"])("the anchors of %s cannot override the user's", (name) => {
  const anchors = [];
  visit(parseDocument(readFileSync(join(ROOT, "workflows/evergreen", name), "utf8")), {
    Value: (_, { anchor }) => void (anchor && anchors.push(anchor)),
  });
  expect(anchors).not.toEqual([]);
  expect(anchors.filter((anchor) => !anchor.startsWith("noisegate-"))).toEqual([]);
});

test("every call of the CLI gets the expansions that it reads, and no others", () => {
  const calls = Object.values(plugin.functions)
    .flat()
    .filter(({ command }) => command === "subprocess.exec");
  expect(calls.length).toBeGreaterThan(5);
  for (const { params } of calls) expect(params.include_expansions_in_env).toEqual([...given, ...settings]);
});

test("the docs describe every setting and function", () => {
  const docs = readFileSync(join(ROOT, "docs/evergreen.md"), "utf8");
  expect(new Set(docs.match(/\bnoisegate_\w+/g))).toEqual(new Set(settings));
  for (const name of Object.keys(plugin.functions)) expect(docs).toContain(`\`${name}\``);
});

test("an empty expansion is an unset one, and a list keeps the commas within a task's name", () => {
  const more = { noisegate_source: "", noisegate_tasks: " load[a=1,b=2], {x,y}* ,", noisegate_budget: "90s" };
  expect(readExpansions({ ...env, ...more })).toMatchObject({
    noisegate_source: "src",
    noisegate_tasks: ["load[a=1,b=2]", "{x,y}*"],
    noisegate_budget: 90,
  });
  expect(Object.keys(getRawSettings({ ...env, ...more }))).toEqual(["noisegate_tasks", "noisegate_budget"]);
});

test.each([
  [{ noisegate_budget: "10" }, "The expansion noisegate_budget: write a time"],
  [{ noisegate_nodes: "ec2" }, "The expansion noisegate_nodes: write host.create or stack."],
  [{ noisegate_comment: "maybe" }, "The expansion noisegate_comment: write true or false."],
  [{ revision: "" }, "The expansion revision: Evergreen sets it."],
])("%j is rejected with the expansion's name", (more, message) => {
  expect(() => readExpansions({ ...env, ...more })).toThrow(message);
});
