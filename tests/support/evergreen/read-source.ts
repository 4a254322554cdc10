// Lists the names that Evergreen accepts, from its source. To bring source-facts.json up to date:
//   node tests/support/evergreen/read-source.ts CHECKOUT_OF_EVERGREEN COMMIT CHECKOUT_OF_POPLAR && npm run format
// Check poplar out at the commit in Evergreen's go.mod.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [checkout, commit, poplar] = process.argv.slice(2);
const readSourceFile = (path) => readFileSync(join(checkout, path), "utf8");
const readPackage = (path) =>
  readdirSync(join(checkout, path))
    .filter((name) => /(?<!_test)\.go$/.test(name))
    .map((name) => readSourceFile(join(path, name)))
    .join("\n");
const findAll = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** The Go type of each key of a struct, for the fields whose tags match `tagPattern`. */
function getFieldTypes(source, struct, tag, tagPattern = /^/) {
  const [body] = findAll(source, new RegExp(`^type ${struct} struct \\{\\n(.*?)^\\}`, "gms"));
  const fields = [...body.matchAll(/^\t([A-Z]\w*) +(\S+)(.*)/gm)].flatMap(([, field, type, tags]) => {
    const [tagged] = findAll(tags, new RegExp(`\\b${tag}:"([\\w-]*)`, "g"));
    // A field without a tag is keyed by its lowercase name.
    return tagged === "-" || !tagPattern.test(tags) ? [] : [[tagged || field.toLowerCase(), type]];
  });
  return Object.fromEntries(fields);
}

const [commands, model, api] = ["agent/command", "model", "apimodels"].map(readPackage);
const perf = readFileSync(join(poplar, "report.go"), "utf8");
const structs = {
  "archive.targz_pack": "tarballCreate",
  "attach.results": "attachResults",
  "ec2.assume_role": "ec2AssumeRole",
  "expansions.update": "update",
  "generate.tasks": "generateTask",
  "git.get_project": "gitFetchProject",
  "github.generate_token": "githubGenerateToken",
  "host.create": "CreateHost",
  "host.list": "listHosts",
  "s3.get": "s3get",
  "s3.put": "s3put",
  "subprocess.exec": "subprocessExec",
};
const registry = readSourceFile("agent/command/registry.go").replace(
  /evergreen\.(\w+CommandName)/g,
  (_, name) => findAll(readSourceFile("globals.go"), new RegExp(`\\b${name} += (".*")`, "g"))[0],
);
const registered = findAll(registry, /^\t\t"([\w.]+)":/gm);
const facts = {
  source: `evergreen-ci/evergreen@${commit}`,
  commands: Object.fromEntries(
    Object.entries(structs)
      .filter(([name]) => registered.includes(name))
      .map(([name, struct]) => [name, getFieldTypes(commands + api, struct, "mapstructure")]),
  ),
  expandedParameters: {
    ...Object.fromEntries(
      Object.entries(structs).map(([name, struct]) => [
        name,
        Object.keys(getFieldTypes(commands + api, struct, "mapstructure", /plugin:"expand"/)),
      ]),
    ),
    // These two commands call ExpandString on each parameter, instead of using struct tags.
    "subprocess.exec": ["working_dir", "binary", "args", "env", "add_to_path"],
    "expansions.update": ["updates", "file"],
  },
  expansions: [
    ...new Set(
      findAll(
        readSourceFile("model/project.go") + readSourceFile("agent/agent.go"),
        /xpansions\.Put\("(\w+)"/g,
      ),
    ),
  ],
  shapes: {
    project: getFieldTypes(model, "ParserProject", "yaml"),
    generatedProject: getFieldTypes(model, "GeneratedProject", "yaml"),
    task: getFieldTypes(model, "parserTask", "yaml"),
    taskGroup: getFieldTypes(model, "parserTaskGroup", "yaml"),
    dependency: {
      ...getFieldTypes(model, "taskSelector", "yaml"),
      ...getFieldTypes(model, "parserDependency", "yaml"),
    },
    variant: getFieldTypes(model, "parserBV", "yaml"),
    variantTask: getFieldTypes(model, "parserBVTaskUnit", "yaml"),
    checkRun: getFieldTypes(model, "CheckRun", "yaml"),
    command: getFieldTypes(model, "PluginCommandConf", "yaml"),
    testResult: getFieldTypes(commands, "nativeTestResult", "json"),
    checkRunOutput: getFieldTypes(api, "CheckRunOutput", "json"),
    listedHost: getFieldTypes(readSourceFile("rest/model/createhost.go"), "APICreateHost", "json"),
    perfTest: getFieldTypes(perf, "Test", "json"),
    perfInfo: getFieldTypes(perf, "TestInfo", "json"),
    perfMetric: getFieldTypes(perf, "TestMetrics", "json"),
  },
};
writeFileSync(join(import.meta.dirname, "source-facts.json"), JSON.stringify(facts, null, 2));
