import { expect, test } from "vitest";
import { findLeakedProcesses } from "../support/processes.ts";
import { createReportCommand, createRepository, type Files, ONE_ROUND } from "../support/repository.ts";

const IDLE = "echo $BASHPID >> $OUT/pids; echo up; exec sleep 600";

/** A service that starts with `first`, and is ready once it has. */
function createService(first = ":", more: object = {}) {
  return { on: "db", run: `${first}; ${IDLE}`, ready: { log: "^up$" }, ...more };
}

function onCluster(task: object, files: Files = {}) {
  const load = { cluster: "c", run: createReportCommand("100"), format: "json", ...task };
  const clusters = { c: { roles: { db: 3, router: 1, client: 2 } } };
  const config = { clusters, tasks: { load } };
  const repository = createRepository({ "noisegate.yml": config, ...files });
  const runOneRound = () => {
    repository.commit({ "noisegate.yml": { ...config, ...ONE_ROUND } });
    return repository.run();
  };
  return { ...repository, runOneRound };
}

test("services start in order, each node with its own port and directory, and get each other's addresses", async () => {
  const createLogCommand = (what: string) => `echo "${what}" >> $OUT/steps`;
  const project = onCluster({
    services: {
      router: createService(createLogCommand("router $DB_ADDRESSES"), { on: "router", after: "db" }),
      db: createService(
        `sleep 0.0$NODE_INDEX; ${createLogCommand("db $NODE_INDEX/$NODE_COUNT $HOST:$PORT $ADMIN $DATA_DIR")}`,
        {
          ports: "ADMIN",
          init: createLogCommand("init $DB_ADDRESSES"),
        },
      ),
    },
    setup: createLogCommand("setup $DB_HOST:$DB_PORT"),
  });
  const { result } = await project.runOneRound();
  expect(result.error).toBeUndefined();
  const steps = project.lines("steps").map((line) => line.split(" "));
  const nodes = steps.slice(0, 3).sort();
  expect(nodes.map((words) => words.slice(0, 2).join(" "))).toEqual(["db 0/3", "db 1/3", "db 2/3"]);
  const addresses = nodes.map((words) => words[2]);
  expect(steps.slice(3, 6)).toEqual([
    ["init", addresses.join(",")],
    ["router", addresses.join(",")],
    ["setup", addresses[0]],
  ]);
  expect(new Set(nodes.flatMap((words) => words.slice(2).map((word) => word.split(":").at(-1)))).size).toBe(
    9,
  );
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("a seed runs once a side and node, and every trial starts from an untouched copy of its own", async () => {
  const db = createService(
    "cat $DATA_DIR/* >> $OUT/found; echo spoilt | tee -a $DATA_DIR/rows > $DATA_DIR/more",
    {
      seed: 'echo "$(cat side) $NODE_INDEX" | tee -a $OUT/seeded > $DATA_DIR/rows',
    },
  );
  const project = onCluster({ services: { db }, threshold: "100%", warmup: 0 }, { side: "base" });
  project.write({ side: "patch" });
  const { code, result } = await project.run();
  expect(code).toBe(0);
  const seeds = ["base 0", "base 1", "base 2", "patch 0", "patch 1", "patch 2"];
  expect(project.lines("seeded").sort()).toEqual(seeds);
  expect(project.lines("found").sort()).toEqual(seeds.flatMap((seed) => result.rounds.map(() => seed)));
});

test.each([
  ["standard output", "", {}],
  ["a file of the same name", "> report.json", { output: "report.json" }],
])("load nodes run at once, and their rates add up when each reports to %s", async (_, target, more) => {
  const report = `[{"name": "rate", "value": '$((NODE_INDEX + 1))'00, "unit": "ops/s"}]`;
  const meet = "touch $OUT/$NODE_INDEX; until [ -e $OUT/$((1 - NODE_INDEX)) ]; do sleep 0.01; done";
  const project = onCluster({ on: "client", run: `echo '${report}' ${target}; ${meet}`, ...more });
  const { result } = await project.runOneRound();
  expect(result.rounds[0]?.trials[0]?.samples).toMatchObject([{ value: 300, repeats: [100, 200] }]);
});

const onNode1 = (command: string) => `if [ $NODE_INDEX = 1 ]; then ${command}; fi`;
/** Runs `command` on node 1 once the load has begun. */
const createTaskWithLoadHook = (command: string, more: object = {}) => ({
  services: {
    db: createService(
      onNode1(`(until [ -e $OUT/go ]; do sleep 0.01; done; ${command}; touch $OUT/done) & :`),
      more,
    ),
  },
  run: `touch $OUT/go; until [ -e $OUT/done ]; do sleep 0.01; done; ${createReportCommand("100")}`,
});

test.each([
  [
    "logs a forbidden line",
    createTaskWithLoadHook("echo an election", { forbid: "elect" }),
    /db on db-1 logged a forbidden line: an election/,
  ],
  [
    "dumps core",
    createTaskWithLoadHook("cp dump.bin $DATA_DIR/core.42"),
    /db on db-1 left a core file: .*core\.42/,
  ],
  [
    "dies while the others are still starting",
    {
      services: {
        db: createService(`${onNode1("exit 9")}; sleep 600`, { ready: { log: "^up$", timeout: "1h" } }),
      },
    },
    /db on db-1 ended with status 9/,
  ],
  [
    "fails its seed while the others are still seeding",
    { services: { db: createService(":", { seed: `${onNode1("exit 9")}; ${IDLE}` }) } },
    /seed of db on db-1 ended with status 9/,
  ],
  [
    "fails its load while the other is still loading",
    { on: "client", run: `${onNode1("exit 9")}; ${IDLE}` },
    /command on client-1 ended with status 9/,
  ],
])("a node that %s fails the trial, and is named", async (_, task, message) => {
  const core = `\x7fELF${"\0".repeat(12)}\x04\0`;
  const { code, result } = await onCluster(task, { "dump.bin": core }).run();
  expect(result.error?.message).toMatch(message);
  expect([code, result.rounds]).toEqual([2, []]);
});

test("what a service logs while it starts is not forbidden, and a file that is only named core is no dump", async () => {
  const db = createService(
    "echo an election; echo 'module.exports = {}; // plain text' > $DATA_DIR/core.js",
    {
      forbid: "election",
    },
  );
  const { result } = await onCluster({ services: { db } }).runOneRound();
  expect(result.error).toBeUndefined();
  expect(result.rounds).toHaveLength(1);
});

test("a service gets SIGTERM and time to stop, after the cleanup", async () => {
  const stopping = "trap 'sleep 0.05; echo stopped >> $OUT/steps; exit' TERM; echo up; sleep 600 & wait";
  const project = onCluster({
    services: { router: createService(stopping, { on: "router", stopTimeout: "1m" }) },
    cleanup: "echo cleaned >> $OUT/steps",
  });
  await project.runOneRound();
  expect(project.lines("steps")).toEqual(["cleaned", "stopped", "cleaned", "stopped"]);
});
