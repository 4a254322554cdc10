import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createReportCommand, createRepository } from "../../support/repository.ts";

/** The base's `app` prints 100 and the patch's 200. ROOT in the config stands for the work tree. */
function createProject(command, config = {}) {
  const project = createRepository({ "bin/app": "#!/bin/sh\necho 100", ".gitignore": "out\n.venv\ncorpus" });
  chmodSync(join(project.root, "bin/app"), 0o755);
  const tasks = { load: { run: createReportCommand(`$(${command})`), format: "json" } };
  project.commit({ "noisegate.yml": JSON.stringify({ tasks, ...config }).replaceAll("ROOT", project.root) });
  project.write({ "bin/app": "#!/bin/sh\necho 200" });
  return project;
}

function writeProgram(path, value) {
  mkdirSync(join(path, ".."), { recursive: true });
  writeFileSync(path, `#!/bin/sh\necho ${value}`, { mode: 0o755 });
}

const REGRESSION = [{ verdict: "regression", base: 100, patch: 200 }];

test("paths into the work tree lead to each side's checkout, and ignored data and tools stay shared", async () => {
  const programs = [
    "app",
    "linked",
    "$INHERITED/app",
    "$CONFIGURED",
    "ROOT/bin/app",
    "tool",
    "cat ROOT/corpus",
  ];
  const project = createProject(`echo $(( (${programs.map((name) => `$(${name})`).join(" + ")}) / 5 ))`, {
    env: { CONFIGURED: "ROOT/bin/app" },
  });
  const { root, out } = project;
  project.write({ corpus: "0", ".venv/pyvenv.cfg": "" });
  writeProgram(join(root, ".venv/bin/tool"), 0);
  symlinkSync(join(root, "bin/app"), join(out, "linked"));
  const PATH = `${root}/bin:${root}/.venv/bin:${out}:${process.env.PATH}`;
  const { result } = await project.run([], { PATH, INHERITED: `${root}/bin` });
  expect(result.metrics).toMatchObject(REGRESSION);
});

test.each([
  [
    "a link into the work tree",
    "$OUT/link",
    undefined,
    /base's trial of load loads .*bin\/app.*in the work tree/,
  ],
  ["a build that reads the work tree", "./copy", "cp $OUT/link copy", /base's build loads .*bin\/app/],
  ["a shared build output", "$OUT/built", "cp bin/app $OUT/built", /patch's .*built.*other side wrote it/],
  ["shared generated data", "cat $OUT/table", "tail -c 3 bin/app > $OUT/table", /table.*other side wrote it/],
  [
    "an output that looks up to date",
    "$OUT/built",
    "test -e $OUT/built || cp bin/app $OUT/built",
    /base's .*built/,
  ],
  ["a link to the last checkout", "$OUT/last", "ln -sf $PWD/bin/app $OUT/last", /other side's checkout/],
  ["a copy that was installed earlier", "$OUT/installed", undefined, /installed from this project/],
  ["an ignored build output", "ROOT/out/app", undefined, /out\/app.*built or installed from this project/],
])("%s is refused", async (_, command, build, message) => {
  const project = createProject(command, { build });
  symlinkSync(join(project.root, "bin/app"), join(project.out, "link"));
  writeProgram(join(project.out, "installed"), 200);
  writeProgram(join(project.root, "out/app"), 199);
  const { code, result } = await project.run();
  expect([code, result.error?.side, result.error?.message]).toEqual([
    2,
    undefined,
    expect.stringMatching(message),
  ]);
});

test.each([
  ["a link into the work tree", "$OUT/link", undefined, /base's trial of load loads .*bin\/app/],
  ["a shared build output", "$OUT/built", "cp bin/app $OUT/built", /patch's .*built.*other side wrote it/],
  [
    "a sampled child's script",
    "bash -c 'sh $OUT/slow'",
    "(cat bin/app; echo; echo sleep 1) > $OUT/slow.sh; ln -sf slow.sh $OUT/slow",
    /slow\.sh.*other side wrote it/,
  ],
])("without ptrace, %s is still refused", async (_, command, build, message) => {
  const project = createProject(command, { build });
  symlinkSync(join(project.root, "bin/app"), join(project.out, "link"));
  writeFileSync(join(project.out, "NoPtrace.pm"), "*CORE::GLOBAL::syscall = sub { -1 }; 1;");
  const { result } = await project.run([], { PERL5OPT: `-I${project.out} -MNoPtrace` });
  expect(result.error?.message).toMatch(message);
  expect(result.notes).toContainEqual(expect.stringContaining("only by sampling"));
});

test("builds may share a downloaded tool, a data set, a cache and a log", async () => {
  const build = [
    "cp bin/app built",
    "test -e $OUT/tool || cp /bin/true $OUT/tool",
    "seq 10 > $OUT/data",
    "date +%N > $OUT/cache-index",
    "date +%N >> $OUT/log",
  ].join("\n");
  const project = createProject("$OUT/tool; cat $OUT/{data,cache-index,log} > /dev/null; ./built", { build });
  expect((await project.run()).result.metrics).toMatchObject(REGRESSION);
});

test("a cached base is rebuilt once a file that its build looked for appears or changes", async () => {
  const build = "bin/app >> $OUT/builds; if test -e $OUT/settings; then cat $OUT/settings; fi";
  const project = createProject("bin/app", { build });
  const countBaseBuilds = async (settings) => {
    if (settings) writeFileSync(join(project.out, "settings"), settings);
    expect((await project.run()).result.metrics).toMatchObject(REGRESSION);
    return project.lines("builds").filter((line) => line === "100").length;
  };
  expect(await countBaseBuilds()).toBe(1);
  expect(await countBaseBuilds("-O2")).toBe(2);
  expect(await countBaseBuilds("-O2")).toBe(2);
  expect(await countBaseBuilds("-O3")).toBe(3);
});

test("only an unmeasured round is traced, even with `warmup: 0`", async () => {
  const run = `awk '/^TracerPid/ { print ($2 > 0) }' /proc/self/status >> $OUT/traced; ${createReportCommand("100")}`;
  const project = createRepository({
    "noisegate.yml": { tasks: { load: { run, format: "json", warmup: 0 } } },
  });
  project.write({ README: "text" });
  const { result } = await project.run();
  const trialCount = 2 * result.metrics[0].rounds;
  expect(project.lines("traced")).toEqual(["1", "1", ...Array(trialCount).fill("0")]);
});
