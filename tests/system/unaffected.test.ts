import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, TOOLS } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";
import { decideTasks } from "../support/unaffected.ts";

const DOCUMENTATION = { "README.md": "# Project\n", "docs/guide.md": "Guide\n" };
const NEW_DOCUMENTATION = {
  "README.md": "# Renamed\n",
  "docs/guide.md": "New\n",
  "docs/chart.svg": "<svg/>",
};

/** Commits a patch of the documentation and of `changes`, and returns the decision for each task. */
function decideForPatch(config, files, changes) {
  const repository = createRepository({ "noisegate.yml": config, ...DOCUMENTATION, ...files });
  repository.git("switch", "--quiet", "--create", "patch");
  repository.commit({ ...NEW_DOCUMENTATION, ...changes });
  return decideTasks(repository);
}

test("C: an untouched program with debug information is unaffected, and a changed library is measured", async () => {
  const main = "#include <assert.h>\nint work(void);\nint main(void) { assert(work() > 0); return 0; }\n";
  const build = `for name in parser writer; do
    gcc -g -gz -O1 -shared -fPIC "$PWD/$name/work.c" -o "$name/lib$name.so"
    gcc -g -O1 -c "$PWD/$name/main.c" -o "$name/main.o"
    gcc -Wl,--build-id "$name/main.o" -L"$name" -l$name -Wl,-rpath,"$PWD/$name" -o "$name/bench"
  done`;
  const decisions = await decideForPatch(
    { build, tasks: { parser: { run: "parser/bench" }, writer: { run: "writer/bench" } } },
    {
      "parser/main.c": main,
      "writer/main.c": main,
      "parser/work.c": "int work(void) { return 1; }",
      "writer/work.c": "int work(void) { return 1; }",
    },
    { "writer/work.c": "int work(void) { return 2; }" },
  );
  expect(decisions).toEqual({ parser: "unaffected", writer: expect.stringContaining("writer/libwriter.so") });
});

test("Go: only the benchmarks and programs that link a changed package are measured", async () => {
  const createPackage = (name, value) => ({
    [`${name}/work.go`]: `package ${name}\n\n//go:noinline\nfunc Work() int { return ${value} }\n`,
    [`${name}/work_test.go`]: `package ${name}\n\nimport "testing"\n\nfunc BenchmarkWork(b *testing.B) { for b.Loop() { Work() } }\n`,
    [`cmd/${name}/main.go`]: `package main\n\nimport "example.com/project/${name}"\n\nfunc main() { ${name}.Work() }\n`,
  });
  const decisions = await decideForPatch(
    {
      build: "go build -o bin/ ./cmd/...",
      tasks: { lexer: { run: "bin/lexer" }, emitter: { run: "bin/emitter" }, go: { harness: "go" } },
    },
    {
      "go.mod": "module example.com/project\n\ngo 1.27\n",
      ".gitignore": "bin\n",
      ...createPackage("lexer", 1),
      ...createPackage("emitter", 1),
    },
    createPackage("emitter", 2),
  );
  expect(decisions).toEqual({
    lexer: "unaffected",
    emitter: expect.stringContaining("bin/emitter"),
    "go[lexer.BenchmarkWork]": "unaffected",
    "go[emitter.BenchmarkWork]": expect.stringMatching(/^measured: it accesses/),
  });
});

test("Rust: an untouched crate of a workspace is unaffected", async () => {
  const createCrate = (name, value) => ({
    [`crates/${name}/Cargo.toml`]: `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2024"\n`,
    [`crates/${name}/src/main.rs`]: `fn main() { assert!(std::hint::black_box(${value}) > 0); }\n`,
  });
  const decisions = await decideForPatch(
    {
      build: "cargo build --release --offline",
      tasks: { lexer: { run: "target/release/lexer" }, emitter: { run: "target/release/emitter" } },
    },
    {
      "Cargo.toml": '[workspace]\nresolver = "3"\nmembers = ["crates/*"]\n[profile.release]\ndebug = true\n',
      ...createCrate("lexer", 1),
      ...createCrate("emitter", 1),
    },
    createCrate("emitter", 2),
  );
  expect(decisions).toEqual({
    lexer: "unaffected",
    emitter: expect.stringContaining("target/release/emitter"),
  });
});

test("Node: a workspace is measured only if it imports the changed one, even lazily", async () => {
  const createWorkspace = (directory, source, name = directory) => ({
    [`packages/${directory}/package.json`]: JSON.stringify({
      name: `@acme/${name}`,
      version: "1.0.0",
      type: "module",
      main: "index.js",
      files: ["README.md"],
    }),
    [`packages/${directory}/index.js`]: `// See docs/guide.md.\n${source}\n`,
  });
  const names = ["alone", "eager", "lazy"];
  const decisions = await decideForPatch(
    {
      build: "npm install --offline --no-audit --no-fund --no-package-lock",
      tasks: Object.fromEntries(names.map((name) => [name, { run: `node packages/${name}/index.js` }])),
    },
    {
      "package.json": '{"name": "root", "workspaces": ["packages/*"]}',
      ...createWorkspace("alone", 'import "@acme/stable";'),
      ...createWorkspace("eager", 'import "@acme/codec";'),
      ...createWorkspace("lazy", 'if (Math.random() < 1e-12) await import("@acme/codec");'),
      ...createWorkspace("stable", "export default 1;"),
      ...createWorkspace("changed", "export default 1;", "codec"),
    },
    createWorkspace("changed", "export default 2;", "codec"),
  );
  expect(decisions).toEqual({
    alone: "unaffected",
    eager: expect.stringContaining("it accesses packages/changed/index.js"),
    lazy: expect.stringContaining("could access packages/changed/index.js"),
  });
});

test("Python: bytecode and a virtual environment hide no change, and make no difference", async () => {
  const names = ["alone", "eager", "lazy"];
  const decisions = await decideForPatch(
    {
      build: "python3 -m venv --without-pip .venv && .venv/bin/python -m compileall -q stable changed",
      tasks: Object.fromEntries(names.map((name) => [name, { run: `.venv/bin/python -m ${name}.bench` }])),
    },
    {
      "pyproject.toml": '[project]\nname = "project"\nreadme = "README.md"\n',
      "alone/bench.py": "# See README.md.\nimport json\nimport stable.work\n",
      "eager/bench.py": "import changed.work\n",
      "lazy/bench.py": "import random\nif random.random() < 1e-12:\n    import changed.work\n",
      "stable/work.py": "SIZE = 1\n",
      "changed/work.py": "SIZE = 1\n",
    },
    { "changed/work.py": "SIZE = 2\n" },
  );
  expect(decisions).toEqual({
    alone: "unaffected",
    eager: expect.stringContaining("it accesses changed/"),
    lazy: expect.stringContaining("could access changed/"),
  });
});

test("pytest-benchmark: the benchmarks of an untouched package are unaffected", async () => {
  const createPackage = (name, size) => ({
    [`${name}/${name}_work.py`]: `def work():\n    return sum(range(${size}))\n`,
    [`${name}/test_${name}.py`]: `from ${name}_work import work\n\ndef test_work(benchmark):\n    benchmark(work)\n`,
  });
  const command = `${join(TOOLS, "pytest/bin/python")} -m pytest`;
  const createTask = (name) => ({ harness: "pytest-benchmark", command, files: name });
  const decisions = await decideForPatch(
    { tasks: { lexer: createTask("lexer"), emitter: createTask("emitter") } },
    {
      "pyproject.toml": '[project]\nreadme = "README.md"\n',
      ...createPackage("lexer", 1),
      ...createPackage("emitter", 1),
    },
    createPackage("emitter", 2),
  );
  expect(Object.values(decisions)).toEqual(["unaffected", expect.stringContaining("it accesses emitter/")]);
});

test("tinybench: the benchmarks of an untouched package are unaffected", async () => {
  const createPackage = (name, size) => ({
    [`${name}/work.mjs`]: `export const work = () => Array(${size}).fill(0);\n`,
    [`${name}/bench.mjs`]:
      'import { Bench } from "tinybench";\nimport { work } from "./work.mjs";\nawait new Bench().add("work", work).run();\n',
  });
  const createTask = (name) => ({ harness: "tinybench", files: `${name}/bench.mjs` });
  const decisions = await decideForPatch(
    {
      build: `ln -s "${join(ROOT, "node_modules")}" node_modules`,
      tasks: { lexer: createTask("lexer"), emitter: createTask("emitter") },
    },
    { ...createPackage("lexer", 1), ...createPackage("emitter", 1) },
    createPackage("emitter", 2),
  );
  expect(Object.values(decisions)).toEqual(["unaffected", expect.stringContaining("it accesses emitter/")]);
});
