import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { getInputName, inputsSchema, parseInputs, requireArtifactName } from "../../src/action/inputs.ts";
import { ROOT } from "../support/paths.ts";

const { inputs } = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));
const parseValues = (given) => parseInputs((name) => given[name] ?? "");

test("action.yml declares the inputs that the action reads, with the same defaults", () => {
  expect(Object.keys(inputs).sort()).toEqual(Object.keys(inputsSchema.shape).map(getInputName).sort());
  expect(parseInputs((name) => (name === "token" ? "" : (inputs[name].default ?? "")))).toEqual(
    parseValues({}),
  );
});

test("lists take lines or commas, and a matrix's task keeps its own commas", () => {
  expect(
    parseValues({ tasks: "pack, load[A=1,B=2]\r\n\nscan\n", tags: "fast,io", budget: "20m", check: "False" }),
  ).toMatchObject({
    tasks: ["pack", "load[A=1,B=2]", "scan"],
    tags: ["fast", "io"],
    budget: 1200,
    check: false,
  });
});

test("every wrong input is named, with what to write", () => {
  expect(() => parseValues({ command: "mesure", budget: "20", comment: "sometimes" })).toThrow(
    /"command".*"measure".*\n.*"budget": write a time.*\n.*"comment": write true or false/,
  );
});

test("a name that no artifact can have is refused", () => {
  expect(() => requireArtifactName({ name: "Perf: db" })).toThrow("without :");
  expect(() => requireArtifactName({ name: "Perf (db)" })).not.toThrow();
});
