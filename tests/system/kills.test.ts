import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { listProcesses, readProcessState, readProcFile } from "../../src/agent/platform/linux/proc.ts";
import { createTempDirectory, ROOT } from "../support/paths.ts";
import { findLeakedProcesses } from "../support/processes.ts";
import { createRepository } from "../support/repository.ts";

const NOBODY = 65534;
const BENCHMARK = `
import { appendFileSync, readFileSync } from "node:fs";
import { Bench } from "tinybench";
const { OUT, NOISEGATE_TURNS, NOISEGATE_REGION } = process.env;
const cost = Number(readFileSync("built", "utf8"));
let hasRecorded = false;
function work() {
  if (!hasRecorded) appendFileSync(OUT + (NOISEGATE_REGION ? "/profile" : NOISEGATE_TURNS ? "/turns" : "/serial"), process.pid + "\\n");
  hasRecorded = true;
  let total = 0;
  for (let index = 0; index < 1000 * cost; index++) total += Math.sqrt(index);
  return total;
}
await new Bench().add("work", work).run();
`;
const SELF_TIMED = `echo $$ >>$OUT/slices; start=\${EPOCHREALTIME/./}
for ((n = 0; n < 10000; n++)); do :; done
echo "[{\\"name\\": \\"loop\\", \\"value\\": $((\${EPOCHREALTIME/./} - start)), \\"unit\\": \\"us\\"}]"`;

/** A project, a cache and a copy of the CLI that all belong to a user without root. */
function createUnprivilegedProject() {
  const project = createRepository({
    "noisegate.yml": {
      profile: "15s",
      build: "echo $$ >>$OUT/build; echo 1 >built; sleep 0.5; cp cost built",
      tasks: {
        turns: { harness: "tinybench", files: "bench.mjs", benchtime: "10ms" },
        slices: { run: "bash loop.sh", format: "json", mode: "concurrent" },
        bursts: {
          services: { db: { run: "echo $$ >>$OUT/bursts; echo up; exec sleep 600", ready: { log: "up" } } },
          run: "sleep 0.05",
          bursts: 2,
        },
      },
    },
    "bench.mjs": BENCHMARK,
    "loop.sh": SELF_TIMED,
    cost: "1",
  });
  cpSync(join(ROOT, "node_modules/tinybench"), join(project.root, "node_modules/tinybench"), {
    recursive: true,
  });
  project.commit({});
  project.write({ cost: "100" });
  const home = createTempDirectory();
  for (const path of ["dist", "package.json", "node_modules/zod"])
    cpSync(join(ROOT, path), join(home, path), { recursive: true });
  cpSync(process.execPath, join(home, "node"));
  execFileSync("chown", [
    "-R",
    `${NOBODY}`,
    home,
    dirname(project.root),
    project.out,
    project.env.NOISEGATE_CACHE,
  ]);
  const json = join(home, "result.json");
  const startRun = (task: string) => {
    for (const path of [json, ...PHASES.map(([phase]) => join(project.out, phase))])
      rmSync(path, { force: true });
    const env = { ...project.env, HOME: home, PATH: `${home}:/usr/bin:/bin`, NOISEGATE_MEASURE_ALL: "1" };
    const args = [join(home, "dist/cli.js"), "run", "--base", "HEAD", "--task", task, "--json", json];
    const child = spawn(join(home, "node"), args, {
      cwd: project.root,
      env,
      uid: NOBODY,
      gid: NOBODY,
      stdio: "ignore",
    });
    const readResult = () => (existsSync(json) ? JSON.parse(readFileSync(json, "utf8")) : undefined);
    return { child, ended: once(child, "close").then(([code]) => ({ code, result: readResult() })) };
  };
  return { startRun, listPids: project.lines };
}

function findAgent(parent: number) {
  const isAgent = (pid: number) =>
    readProcFile(`/proc/${pid}/status`).includes(`PPid:\t${parent}\n`) &&
    readProcFile(`/proc/${pid}/cmdline`).includes("agent.cjs");
  return listProcesses().find(isAgent);
}

/** In these phases, the kill comes while a side is paused. */
const PAUSING_PHASES = ["slices", "bursts"];
/** Each phase, and the task that reaches it. */
const PHASES = [
  ["build", "turns"],
  ["slices", "slices"],
  ["bursts", "bursts"],
  ["turns", "turns"],
  ["profile", "turns"],
];

test.each([
  ["the CLI", (pid) => pid],
  ["the agent", findAgent],
])(
  "killing %s in any phase leaves no pass, process or stale build, for a user without root",
  async (_title, findTarget) => {
    const { startRun, listPids } = createUnprivilegedProject();
    for (const [phase, task] of PHASES) {
      const { child, ended } = startRun(task);
      const hasReachedPhase = () =>
        listPids(phase).some(
          (pid) => !PAUSING_PHASES.includes(phase) || readProcessState(Number(pid))?.state === "T",
        );
      await vi.waitUntil(hasReachedPhase, { timeout: 60_000, interval: 3 });
      process.kill(findTarget(child.pid), "SIGKILL");
      const { code, result } = await ended;
      expect([null, 1, 2], phase).toContain(code);
      expect([undefined, "error", "regression"], phase).toContain(result?.verdict);
      // The half-finished build of the first phase would give both sides the same cost, and so no profile.
      await expect.poll(() => findLeakedProcesses(listPids(phase)), { timeout: 30_000 }).toEqual([]);
    }
  },
);
