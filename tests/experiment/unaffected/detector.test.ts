import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRepository } from "../../support/repository.ts";
import { decideTasks } from "../../support/unaffected.ts";

interface Case {
  script: string;
  files?: Record<string, string>;
  changed?: string;
  adds?: boolean;
  removes?: boolean;
  mode?: number;
  reason?: string;
  setup?: string;
  service?: { run?: string; seed?: string; ready?: object };
}

/** False in the traced trial, and true in any later one. */
const LATER = '[ -n "$SOME_LATER_TRIAL" ] &&';

/**
 * Each case is a package with a script, `bench.sh`. The patch changes `changed`, which the base lacks if the case
 * `adds` it. The task must be measured because of that file, or of `reason`.
 */
const CASES: Record<string, Case> = {
  "a data file": { script: "cat input.csv", changed: "input.csv" },
  "a sourced script": { script: ". ./library.sh", changed: "library.sh" },
  "a child program's script": {
    script: "sh child.sh",
    files: { "child.sh": "sh deep/work.sh" },
    changed: "deep/work.sh",
  },
  "a document that is the input": { script: "wc notes.md", changed: "notes.md" },
  "a file behind a link": { script: "ln -s real.sh link.sh; sh link.sh; rm link.sh", changed: "real.sh" },
  "a file that the trial moves": { script: "mv notes.md moved; rm moved", changed: "notes.md" },
  "a file that the trial overwrites": {
    script: "read -r _ <> state.md; echo > state.md",
    changed: "state.md",
  },
  "a file read through /proc": {
    script: "cat /proc/self/cwd/note?.md; cat /proc/self/cwd/notes.md",
    changed: "notes.md",
  },
  "an added file that is probed": { script: "test -e flag.md || :", changed: "flag.md", adds: true },
  "an added file in a listed directory": { script: "echo *", changed: "notes.md", adds: true },
  "a document's size": { script: "stat -c %s notes.md", changed: "notes.md" },
  "a removed file": { script: "test -e flag.md || :", changed: "flag.md", removes: true },
  "a file mode": { script: "test -x tool.sh || :", changed: "tool.sh", mode: 0o755 },
  "a file that the build generates": {
    script: "cat generated.csv",
    changed: "template.in",
    reason: "generated.csv",
  },
  "a file of a setup hook": { script: ":", setup: "sh prepare.sh", changed: "prepare.sh" },
  "a file of a service": {
    script: ":",
    service: { run: "sh server.sh; echo ready; exec sleep 60" },
    changed: "server.sh",
  },
  "a file of a seed": { script: ":", service: { seed: "cp rows.md $DATA_DIR" }, changed: "rows.md" },
  "data that only later trials read": { script: `${LATER} cat $NAME`, changed: "input.csv" },
  "a script that only later trials run": { script: `${LATER} sh rare.sh`, changed: "rare.sh" },
  "a script with a computed number": { script: `${LATER} sh step$RANDOM.sh`, changed: "step7.sh" },
  "a script with a composed name": {
    script: `for x in slow; do ${LATER} sh mode_$x.sh; done`,
    changed: "mode_slow.sh",
  },
  "a script in a directory that is only queried": {
    script: `test -d extras && ${LATER} sh extras/$NAME`,
    changed: "extras/work.sh",
  },
  "a script chosen from a listing": {
    script: "ls extras",
    files: { "extras/first.sh": "" },
    changed: "extras/second.sh",
  },
  "a document that only later trials read": { script: `${LATER} wc $NAME.rst`, changed: "notes.rst" },
  "a script that a rarely run script names": {
    script: `${LATER} sh rare.sh`,
    files: { "rare.sh": "sh deep/$NAME" },
    changed: "deep/work.sh",
  },
  "a dependency that only later trials load": { script: ":", changed: "node_modules/library/index.js" },
  "the commit": { script: "git rev-parse HEAD", reason: ".git" },
  "a server that the task did not start": {
    script: "(: < /dev/tcp/127.0.0.1/9) || :",
    reason: "incomplete (network)",
  },
};

const LISTEN = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "$ENV{HOST}:$ENV{PORT}", Listen => 9, ReuseAddr => 1); sleep 60'`;
const UNAFFECTED_CASES: Record<string, Case> = {
  "a document beside the script": {
    script: "# See notes.md.\ncat input.csv",
    files: { "input.csv": "1" },
    changed: "notes.md",
  },
  "a script that nothing names": { script: ":", changed: "release.sh" },
  "a trial's own output": { script: "echo $RANDOM$PWD > report.txt; cat report.txt" },
  "its own service": {
    script: ": < /dev/tcp/$SERVER_HOST/$SERVER_PORT",
    service: { run: LISTEN, ready: {}, seed: "echo $RANDOM > $DATA_DIR/rows" },
  },
};

test("a task is measured if it could depend on a difference, and is otherwise unaffected", async () => {
  const cases = Object.entries({ ...CASES, ...UNAFFECTED_CASES }).map(([title, fields], index) => ({
    ...fields,
    title,
    directory: `package${String.fromCharCode(97 + (index % 26)).repeat(1 + Math.floor(index / 26))}`,
  }));
  const tasks = {};
  const baseFiles = {};
  for (const { title, directory, script, files, changed, adds, setup, service } of cases) {
    const createPackageCommand = (command) => command && `cd ${directory}; ${command}`;
    const server = service && {
      ready: { log: "ready" },
      ...service,
      run: createPackageCommand(service.run ?? "echo ready; exec sleep 60"),
      seed: createPackageCommand(service.seed),
    };
    tasks[title] = {
      run: createPackageCommand("bash bench.sh"),
      setup: createPackageCommand(setup),
      services: server && { server },
    };
    const contents = {
      "bench.sh": `${script}\nexit 0`,
      ...files,
      ...(changed && !adds && { [changed]: ": 1\n" }),
    };
    for (const [path, content] of Object.entries(contents)) baseFiles[join(directory, path)] = content;
  }
  const build = 'for file in */template.in; do cp "$file" "$(dirname "$file")/generated.csv"; done';
  const repository = createRepository({ ...baseFiles, "noisegate.yml": { build, tasks } });
  for (const { directory, changed, removes, mode } of cases.filter((each) => each.changed)) {
    const path = join(directory, changed as string);
    if (removes) rmSync(join(repository.root, path));
    else if (mode) chmodSync(join(repository.root, path), mode);
    else repository.write({ [path]: ": 2\n" });
  }
  const expected = cases.map(({ title, directory, changed, reason }) => [
    title,
    title in CASES ? expect.stringContaining(reason ?? join(directory, changed as string)) : "unaffected",
  ]);
  expect(await decideTasks(repository)).toEqual(Object.fromEntries(expected));
});

test("a task is measured if a link has another target", async () => {
  const repository = createRepository({
    "noisegate.yml": { tasks: { load: { run: "sh current/bench.sh" } } },
    "old/bench.sh": "",
    "new/bench.sh": "",
  });
  symlinkSync("old", join(repository.root, "current"));
  repository.commit({});
  rmSync(join(repository.root, "current"));
  symlinkSync("new", join(repository.root, "current"));
  expect((await decideTasks(repository)).load).toMatch(/^measured/);
});

test("a task is measured if it may read what the builds wrote differently outside the checkouts", async () => {
  const tasks = { load: { run: `${LATER} cat $OUT/size-$(basename $PWD).txt; :` } };
  const build = "cp README.md $OUT/size-$(basename $PWD).txt; cp README.md $OUT/size.txt";
  const repository = createRepository({ "noisegate.yml": { build, tasks }, "README.md": "1" });
  repository.write({ "README.md": "2" });
  expect((await decideTasks(repository)).load).toMatch(/could access \/.*size/);
});
