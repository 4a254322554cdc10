import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runInTurns } from "../../src/agent/platform/linux/turns.ts";
import { Scopes } from "../../src/agent/scopes.ts";

const PRELUDE = `
exec 5>"$NOISEGATE_TURNS/request" 6<"$NOISEGATE_TURNS/reply"
wait_for_turn() { echo "$1 $BASHPID \${2:-0}" >&5; read -r factor <&6; }
record() { echo "$*" >>events; }
record_cpus() { while read -r key cpus; do [[ $key != Cpus_allowed_list: ]] || record "$cpus"; done </proc/$BASHPID/status; }
`;

async function runScripts(scripts: string[], timeoutSeconds = 30) {
  const cwd = mkdtempSync(join(tmpdir(), "noisegate-turns-"));
  const scopes = new Scopes();
  onTestFinished(async () => {
    await scopes.terminate(scopes.listJobs());
    rmSync(cwd, { recursive: true });
  });
  const jobs = await Promise.all(
    scripts.map((script, index) =>
      scopes.add({
        command: PRELUDE + script,
        cwd,
        scope: `${index}`,
        log: join(cwd, `${index}.log`),
        env: { NOISEGATE_TURNS: join(cwd, `${index}`) },
      }),
    ),
  );
  const hasEnded = await runInTurns(jobs, timeoutSeconds);
  return { hasEnded, readEvents: () => readFileSync(join(cwd, "events"), "utf8").trim().split("\n") };
}

const createBenchmark = (name: string, turnCount: number) =>
  `wait_for_turn probe; record ${name}; for ((n = 0; n < ${turnCount}; n++)); do wait_for_turn turn; record ${name}; done; wait_for_turn end;`;

test("the sides alternate, and one with fewer turns waits for the other before its next benchmark", async () => {
  const { hasEnded, readEvents } = await runScripts([
    createBenchmark("a", 1) + createBenchmark("A", 1),
    createBenchmark("b", 3) + createBenchmark("B", 1),
  ]);
  expect(hasEnded).toBe(true);
  expect(readEvents().join("")).toBe("ababbbABAB");
});

test("one side's retry discards that turn for both, and no other turn", async () => {
  const createScript = (kind: string) =>
    `wait_for_turn probe; wait_for_turn turn; wait_for_turn ${kind}; record $factor; wait_for_turn end; record $factor`;
  const { readEvents } = await runScripts([createScript("turn"), createScript("retry")]);
  expect(readEvents()).toEqual(["0", "0", "1", "1"]);
});

test("a side goes on alone when the other exits in the middle of a benchmark", async () => {
  const { hasEnded, readEvents } = await runScripts(["wait_for_turn probe; exit 3", createBenchmark("b", 2)]);
  expect([hasEnded, readEvents().join("")]).toEqual([true, "bbb"]);
});

test("a side that never returns its turn times out", async () => {
  const { hasEnded } = await runScripts(["wait_for_turn probe; sleep 600", createBenchmark("b", 1)], 0.2);
  expect(hasEnded).toBe(false);
});

test("a sleep is charged in full, and time without a CPU is not", async () => {
  const { readEvents } = await runScripts([
    `wait_for_turn probe; wait_for_turn turn; read -r -t 0.05 <&6 || :; wait_for_turn turn 50; record $factor
     wait_for_turn end 100000; record $factor`,
  ]);
  const [afterSleep, afterPreemption] = readEvents().map(Number);
  expect(afterSleep).toBe(1);
  expect(afterPreemption).toBeLessThan(0.01);
});

test("a benchmark that starts a process keeps all of its CPUs", async () => {
  const { readEvents } = await runScripts([
    "record_cpus; wait_for_turn probe; /bin/true; wait_for_turn turn; record_cpus; wait_for_turn end",
  ]);
  const [before, during] = readEvents();
  expect(during).toBe(before);
  expect(before).toMatch(/^\d/);
});
