import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { EXIT_CODES } from "../src/result/verdicts.ts";
import { createRandom } from "../src/stats/random.ts";
import { computeMedian } from "../src/stats/summary.ts";
import { drawNormal, generateGoResults } from "./go-results.ts";
import { CLI, Project, printTable, ROOT } from "./project.ts";

const REPEATS = 3;
const SCALES = [1, 10];

/** A CLI command, and the equivalent call through each other interface that offers it. */
interface Case {
  readonly input: string;
  readonly cli: string;
  readonly action?: Readonly<Record<string, string>>;
  /** A function of the library, and its argument. */
  readonly library?: readonly [string, unknown];
}

const RUN = "5 tasks that only report, 10 metrics each";
const GO = "100 Go benchmarks x 20";
const CASES: readonly Case[] = [
  {
    input: RUN,
    cli: "run --base HEAD --json ../run.json",
    action: { command: "measure", base: "HEAD" },
    library: ["run", { base: "HEAD" }],
  },
  { input: RUN, cli: "plan --base HEAD", library: ["planShards", { base: "HEAD" }] },
  {
    input: "that run's result",
    cli: "gate --base HEAD ../run.json",
    library: ["gate", { base: "HEAD", results: ["../run.json"] }],
  },
  {
    input: GO,
    cli: "compare ../base.txt ../patch.txt",
    action: { command: "compare", "base-file": "../base.txt", "patch-file": "../patch.txt" },
    library: ["compare", { base: "../base.txt", patch: "../patch.txt" }],
  },
  { input: GO, cli: "read ../base.txt" },
  { input: "50 series x 365", cli: "changes ../series.csv" },
  { input: "50 series x 365", cli: "study --from ../series.csv", library: ["studyFile", "../series.csv"] },
  { input: "1,000 samples", cli: "capacity ../node.csv --target 10000 --confidence 99%" },
];

/** Times whole processes, including start-up, on a typical input and on one ten times as large. */
export async function main(): Promise<void> {
  using project = new Project();
  const directories = SCALES.map((scale) => writeInputs(join(project.directory, `x${scale}`), scale));
  const measureCell = (args: string[] | undefined, inputs = {}): string =>
    args ? directories.map((cwd) => measureMedianSeconds(args, cwd, inputs).toFixed(2)).join(" / ") : "";
  const rows = CASES.map(({ input, cli, action, library }) => [
    `\`${cli.split(" ")[0]}\``,
    input,
    measureCell([CLI, ...cli.split(" ")]),
    measureCell(action && [join(ROOT, "dist/action.js")], action),
    measureCell(
      library && [join(import.meta.dirname, "call-library.mjs"), library[0], JSON.stringify(library[1])],
    ),
  ]);
  console.log("Seconds on the typical input / on one ten times as large.\n");
  printTable(["Command", "Typical input", "CLI", "Action", "Library"], rows);
}

/** Returns the path of a new repository. The other inputs are written to its parent, `directory`. */
function writeInputs(directory: string, scale: number): string {
  const cwd = join(directory, "project");
  mkdirSync(cwd, { recursive: true });
  const random = createRandom(scale);
  const drawValue = (): string => (100 + 3 * drawNormal(random)).toFixed(3);
  const generateList = <Item>(count: number, make: (index: number) => Item): Item[] =>
    Array.from({ length: count }, (_, index) => make(index));
  const task = { run: "cat report.json", format: "json", matrix: { N: generateList(5 * scale, String) } };
  const files = {
    "project/noisegate.yml": stringify({ tasks: { task } }),
    "project/report.json": JSON.stringify(
      generateList(10, (n) => ({ name: `m${n}`, value: 7, unit: "allocs/op" })),
    ),
    "base.txt": generateGoResults(100 * scale, 20, random),
    "patch.txt": generateGoResults(100 * scale, 20, random),
    "series.csv": [
      "series,host,value",
      ...generateList(50 * scale * 365, (n) => `s${Math.floor(n / 365)},h${n % 5},${drawValue()}`),
    ].join("\n"),
    "node.csv": ["value", ...generateList(1000 * scale, drawValue)].join("\n"),
    "event.json": "{}",
    outputs: "",
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
  for (const args of [["init"], ["add", "--all"], [...identity, "commit", "--message=Base"]]) {
    execFileSync("git", args, { cwd, stdio: "ignore" });
  }
  return cwd;
}

function measureMedianSeconds(
  args: readonly string[],
  cwd: string,
  inputs: Readonly<Record<string, string>>,
): number {
  const given = Object.entries({ comment: "false", check: "false", ...inputs });
  const env = {
    PATH: process.env.PATH,
    NOISEGATE_CACHE: join(cwd, "../cache"),
    ...Object.fromEntries(given.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
    // The action posts nothing, and its API URL is a closed loopback port.
    GITHUB_API_URL: "http://127.0.0.1:9",
    GITHUB_SERVER_URL: "http://127.0.0.1:9",
    GITHUB_REPOSITORY: "example/example",
    GITHUB_EVENT_NAME: "workflow_dispatch",
    GITHUB_EVENT_PATH: join(cwd, "../event.json"),
    GITHUB_OUTPUT: join(cwd, "../outputs"),
    GITHUB_STEP_SUMMARY: join(cwd, "../outputs"),
    GITHUB_SHA: execFileSync("git", ["rev-parse", "HEAD"], { cwd, encoding: "utf8" }).trim(),
    GITHUB_REF: "refs/heads/main",
    GITHUB_RUN_ID: "1",
    GITHUB_RUN_ATTEMPT: "1",
    RUNNER_TEMP: join(cwd, ".."),
  };
  const times = Array.from({ length: REPEATS }, () => {
    const started = performance.now();
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, maxBuffer: 1e9 });
    if (status !== EXIT_CODES.pass) throw new Error(`${args.join(" ")} gave ${status}: ${stdout}${stderr}`);
    return (performance.now() - started) / 1000;
  });
  return computeMedian(times);
}
