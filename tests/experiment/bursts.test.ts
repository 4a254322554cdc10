import { expect, test } from "vitest";
import type { Result } from "../../src/result/result.ts";
import { findLeakedProcesses } from "../support/processes.ts";
import { createReportCommand, createRepository } from "../support/repository.ts";

const SERVICE = 'echo $BASHPID >> "$OUT/pids"; echo $BASHPID > "$OUT/pid-$(<side)"; echo up; exec sleep 600';
/** Sets `side`, and `states` to the process states of this side's service and of the other's: T, S, or nothing. */
const READ_STATES = `
side=$(<side) other=base states=
[ "$side" = patch ] || other=patch
for name in "$side" "$other"; do
  state=-
  { read -r pid < "$OUT/pid-$name" && read -r _ _ state _ < "/proc/$pid/stat"; } 2>/dev/null || true
  case $state in T) states+=T ;; R | S | D) states+=S ;; esac
done
`;

/** The load reports `cost`, a shell expression, and the patch changes only the file `side`. */
function createBurstProject(cost: string, task: object = {}, service: object = {}) {
  const load = {
    services: { db: { run: SERVICE, ready: { log: "up" }, ...service } },
    run: `. ./states.sh; echo "$side $BURST_INDEX $states" >> "$OUT/bursts"; ${createReportCommand(cost)}`,
    format: "json",
    bursts: 2,
    ...task,
  };
  const project = createRepository({
    "noisegate.yml": { tasks: { load } },
    "states.sh": READ_STATES,
    side: "base",
  });
  project.write({ side: "patch" });
  return project;
}

const PATCH_COSTS_DOUBLE = "$([ $side = patch ] && echo 20 || echo 10)";
const listModes = ({ rounds }: Result) => [
  ...new Set(rounds.filter(({ kind }) => kind === "measure").map(({ mode }) => mode)),
];
const findFallbackNote = ({ noteDetails }: Result) =>
  noteDetails?.find(({ code }) => code === "serial-fallback")?.message;

test("bursts alternate on fresh services with the idle side paused, and a cost in one burst of four counts in full", async () => {
  const project = createBurstProject("$([ $side$BURST_INDEX = patch2 ] && echo 50 || echo 10)", {
    bursts: 4,
  });
  const { code, result } = await project.run();
  expect(code).toBe(1);
  expect(result.metrics[0]).toMatchObject({ name: "cost", base: 10, patch: 20 });
  expect(listModes(result)).toEqual(["bursts"]);
  expect(result.rounds.filter(({ kind }) => kind === "crosscheck")).toHaveLength(1);

  const bursts = project.lines("bursts").map((line) => line.split(" "));
  expect(bursts).toHaveLength(8 * result.rounds.length);
  const [warmup, first] = [bursts.slice(0, 8), bursts.slice(8, 16)];
  expect(warmup.map(([, index, states]) => `${index}${states}`).join()).toBe("0S,1S,2S,3S,0S,1S,2S,3S");
  expect(first.map(([, index, states]) => `${index}${states}`).join()).toBe(
    "0ST,0ST,1ST,1ST,2ST,2ST,3ST,3ST",
  );
  expect(new Set(project.lines("pids")).size).toBe(2 * result.rounds.length);
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("a slowdown that only serial rounds show is a regression, and a note gives both figures", async () => {
  const { code, result } = await createBurstProject(
    "$([ $side$states = patchS ] && echo 20 || echo 10)",
  ).run();
  expect(code).toBe(1);
  expect(findFallbackNote(result)).toContain(
    'the slowdown of "cost" is 0% in bursts and 100% in serial rounds',
  );
  expect(result.metrics[0]).toMatchObject({ base: 10, patch: 20 });
});

test.each([
  ["need the same lock", {}, { run: `exec 9> "$OUT/lock"; flock -n 9; ${SERVICE}` }, "did not run together"],
  [
    "gate on start-up time",
    { metrics: { "db start*": { gates: true, threshold: "900%" } } },
    {},
    '"db start-up time" gates',
  ],
  [
    "run in a container",
    {},
    { run: SERVICE.replace("exec sleep", "ln -sf /bin/sleep $DATA_DIR/docker; exec $DATA_DIR/docker") },
    "cannot be paused: it starts a server with docker",
  ],
])("services that %s are measured in serial rounds", async (_, task, service, reason) => {
  const project = createBurstProject(PATCH_COSTS_DOUBLE, { ...task, bursts: 1 }, service);
  const { code, result } = await project.run();
  expect(code).toBe(1);
  expect(findFallbackNote(result)).toContain(reason);
  expect(listModes(result)).toEqual(["serial"]);
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("a check that fails once, after the sides have run together, is an error and no fallback", async () => {
  const check = '[ $(<side) = base ] || { echo >> "$OUT/checks"; [ $(wc -l < "$OUT/checks") != 3 ]; }';
  const project = createBurstProject("10", { check });
  const { code, result } = await project.run();
  expect(code).toBe(2);
  expect(result.error).toMatchObject({
    message: "The check ended with status 1.",
    side: "patch",
    task: "load",
  });
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test("a timed load on two nodes runs in bursts", async () => {
  const load = {
    cluster: "c",
    on: "client",
    bursts: 2,
    run: 'echo "$BURST_INDEX/$BURST_COUNT" >> "$OUT/bursts"; sleep $(<delay)',
  };
  const config = { threshold: "100%", clusters: { c: { roles: { client: 2 } } }, tasks: { load } };
  const project = createRepository({ "noisegate.yml": config, delay: "0" });
  project.write({ delay: "0.1" });
  const { result } = await project.run();
  expect(result.error).toBeUndefined();
  expect(project.lines("bursts").slice(0, 4)).toEqual(["0/2", "0/2", "1/2", "1/2"]);
  const patchTrial = result.rounds[1]?.trials.find(({ side }) => side === "patch");
  expect(result.rounds[1]?.mode).toBe("bursts");
  expect(patchTrial?.samples.find(({ name }) => name === "wall time")?.value).toBeGreaterThan(0.1);
});

test.each([
  ["with bursts", 1],
  ["without bursts", undefined],
])("matrix values share one seed and one start %s, unless the services read them", async (_, bursts) => {
  const project = createBurstProject(
    `$((THREADS * ${PATCH_COSTS_DOUBLE}))`,
    {
      bursts,
      matrix: { CACHE: [1, 2], THREADS: [1, 3] },
      shareServices: ["THREADS"],
      setup: 'echo "setup $THREADS" >> "$OUT/hooks"',
      cleanup: 'echo "cleanup $THREADS" >> "$OUT/hooks"',
    },
    {
      seed: 'echo "$CACHE $(printenv THREADS || echo unset)" | tee -a "$OUT/seeds" > "$DATA_DIR/seed"',
      run: `grep -x "$CACHE $(printenv THREADS || echo unset)" "$DATA_DIR/seed"; ${SERVICE}`,
    },
  );
  const { code, result } = await project.run();
  expect(code).toBe(1);
  const costs = result.metrics
    .filter(({ name }) => name === "cost")
    .map(({ base, patch }) => `${base}:${patch}`);
  expect(costs).toEqual(["10:20", "30:60", "10:20", "30:60"]);
  expect(project.lines("seeds")).toEqual(["1 unset", "1 unset", "2 unset", "2 unset"]);
  expect(project.lines("hooks").slice(0, 4)).toEqual(["setup 1", "cleanup 1", "setup 3", "cleanup 3"]);
  // Each start serves one side of two tasks.
  expect(project.lines("pids")).toHaveLength(result.rounds.length);
});
