import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { ROOT } from "./support/paths.ts";

/** Each directory of src/ may import only from those before it. */
const LAYERS = `util stats result config git formats verdict system agent hosts experiment commands report
  github ec2 evergreen action cli index.ts`.split(/\s+/);

const STATIC_IMPORT = /^(?:import|export) (type\b)?[^;=(]*?from "([^"]+)"/gm;
const DYNAMIC_IMPORT = /\b(typeof )?import\("([^"]+)"\)/g;

const files = globSync("**/*.ts", { cwd: join(ROOT, "src") });
const imports = files.flatMap((file) => {
  const source = readFileSync(join(ROOT, "src", file), "utf8");
  return [STATIC_IMPORT, DYNAMIC_IMPORT].flatMap((pattern) =>
    [...source.matchAll(pattern)].map(([, typeKeyword, specifier]) => ({
      file,
      target: specifier.startsWith(".") ? posix.join(posix.dirname(file), specifier) : specifier,
      isTypeOnly: typeKeyword !== undefined,
      isDynamic: pattern === DYNAMIC_IMPORT,
    })),
  );
});
const runtimeImports = imports.filter(({ isTypeOnly }) => !isTypeOnly);

const getDirectory = (path) => path.split("/")[0];
const getLayerIndex = (path) => LAYERS.indexOf(getDirectory(path));

function findCycles(edges) {
  const edgesByFile = Map.groupBy(edges, ({ file }) => file);
  const visited = new Set();
  const cycles = [];
  const visitFile = (file, path) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    if (visited.has(file)) return;
    visited.add(file);
    for (const { target } of edgesByFile.get(file) ?? []) visitFile(target, [...path, file]);
  };
  for (const file of edgesByFile.keys()) visitFile(file, []);
  return cycles;
}

test("each directory imports only from earlier layers, and no files form a runtime cycle", () => {
  expect(files.filter((file) => getLayerIndex(file) < 0)).toEqual([]);
  const crossDirectoryImports = imports.filter(
    ({ file, target }) => files.includes(target) && getDirectory(file) !== getDirectory(target),
  );
  expect(crossDirectoryImports.length).toBeGreaterThan(100);
  expect(
    crossDirectoryImports.filter(({ file, target }) => getLayerIndex(target) >= getLayerIndex(file)),
  ).toEqual([]);
  expect(findCycles(runtimeImports)).toEqual([]);
});

test.each([
  ["stats/ imports no Node module or other layer", /^stats\//, /^(?!stats\/|util\/errors\.ts).*\.ts$|^node:/],
  [
    "formats/ and verdict/ access no file, process or network",
    /^(formats|verdict)\//,
    /^node:(?!(util|path)$)|^git\/|^util\/(?!errors|format|escape)/,
  ],
  ["report/ runs no measurement", /^report\//, /^(experiment|agent|hosts|git)\//],
  ["only github/ imports the GitHub client", /^(?!github\/)/, /^(octokit|@octokit)/],
  ["only action/ imports the Actions toolkit", /^(?!action\/)/, /^@actions\//],
  ["src/ does not import the CDK", /./, /^(aws-cdk-lib|constructs)/],
])("%s", (_, importer, forbidden) => {
  const selected = runtimeImports.filter(({ file }) => importer.test(file));
  expect(selected).not.toEqual([]);
  expect(selected.filter(({ target }) => forbidden.test(target))).toEqual([]);
});

test.each([
  "cli/commands/run.ts",
  "cli/commands/compare.ts",
  "cli/commands/history.ts",
  "ec2/plan.ts",
  "index.ts",
])("%s loads no AWS or GitHub client at startup", (entry) => {
  const loaded = new Set([entry]);
  for (const importer of loaded) {
    for (const { file, target, isDynamic } of runtimeImports) {
      if (file === importer && !isDynamic) loaded.add(target);
    }
  }
  expect(loaded.size).toBeGreaterThan(10);
  expect([...loaded].filter((name) => /^(octokit|@octokit|@aws-sdk)/.test(name))).toEqual([]);
});
