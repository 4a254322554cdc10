import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Profile } from "../src/result/profile.ts";
import type { Result } from "../src/result/result.ts";
import { computeMedian, computeSum } from "../src/stats/summary.ts";
import { CLI, installTools, printTable, ROOT, TOOLS } from "./project.ts";

interface Runtime {
  /** The file of bench/fixtures/profiles/NAME that the patches edit. */
  readonly source: string;
  readonly config: object;
  readonly tools?: string;
}

const JMH_JARS = "tools/jmh/*";
const RUNTIMES: Readonly<Record<string, Runtime>> = {
  go: { source: "work.go", config: { tasks: { work: { harness: "go" } } } },
  rust: {
    source: "work.rs",
    config: { build: "rustc --edition 2024 -O -g work.rs", tasks: { work: { run: "./work" } } },
  },
  cpp: {
    source: "work.cpp",
    config: { build: "g++ -std=c++26 -O2 -g work.cpp -o work", tasks: { work: { run: "./work" } } },
  },
  node: { source: "work.mjs", config: { tasks: { work: { harness: "tinybench", files: ["bench.mjs"] } } } },
  python: {
    source: "work.py",
    tools: "scripted-harnesses",
    config: {
      tasks: {
        work: {
          harness: "pytest-benchmark",
          files: ["test_work.py"],
          command: `${TOOLS}/pytest/bin/python -m pytest`,
        },
      },
    },
  },
  jvm: {
    source: "Work.java",
    tools: "jmh",
    config: {
      build: `javac -proc:full -cp '${JMH_JARS}' -d classes *.java`,
      tasks: { work: { harness: "jmh", classpath: ["classes", JMH_JARS] } },
    },
  },
};

/** By the comment that marks the loop count in each fixture: the function, and its direct caller. */
const KINDS = {
  leaf: [/scan_?record/i, /handle_?request/i],
  inlined: [/hash_?key/i, /look_?up_?keys/i],
  allocating: [/build_?index/i, /handle_?request/i],
} as const;
type Kind = keyof typeof KINDS;

const readList = (variable: string, fallback: readonly string[]): readonly string[] =>
  process.env[variable]?.split(",").filter(Boolean) ?? fallback;

/** Renames a function and two variables, which changes a line of nearly every function, and moves every line. */
function applyHarmlessChanges(source: string, { source: file }: Runtime): string {
  const renamed = source
    .replaceAll("mixState", "mixWords")
    .replaceAll("mix_state", "mix_words")
    .replace(/\bstep\b/g, "index")
    .replace(/\bstate\b/g, "value");
  return prependComment(renamed, file);
}

function prependComment(source: string, file: string): string {
  return `${file.endsWith(".py") ? "#" : "//"} The stages of a request.\n\n${source}`;
}

function scaleLoop(source: string, kind: Kind, factor: number): string {
  const lastNumber = new RegExp(`\\d+(?=[^\\d\\n]* ${kind}$)`, "m");
  return source.replace(lastNumber, (count) => String(Math.round(Number(count) * factor)));
}

/** The fraction of the base's CPU time in the function of `kind` and its callees. */
function computeTimeFraction({ targets: [target] }: Profile, kind: Kind): number {
  if (!target) throw new Error("The unchanged run recorded no call tree.");
  // A JIT compiler's profile may charge an inlined function to its caller.
  const pattern = KINDS[kind][kind === "inlined" ? 1 : 0];
  const isInside: boolean[] = [];
  for (const { frame, parent } of target.tree)
    isInside.push(isInside[parent] || pattern.test(target.frames[frame]?.name ?? ""));
  const times = target.tree.map(({ base }) => base);
  return computeSum(times.filter((_, index) => isInside[index])) / computeSum(times);
}

/** A temporary repository with one runtime's fixture as its base. */
class Fixture implements Disposable {
  readonly source: string;
  private readonly directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  private readonly root = join(this.directory, "project");
  private readonly sourcePath: string;

  constructor(name: string, { source, config, tools }: Runtime) {
    if (tools) installTools(tools);
    cpSync(join(ROOT, "bench/fixtures/profiles", name), this.root, { recursive: true });
    writeFileSync(join(this.root, "noisegate.yml"), stringify(config));
    symlinkSync(join(ROOT, "node_modules"), join(this.root, "node_modules"));
    symlinkSync(TOOLS, join(this.root, "tools"));
    this.sourcePath = join(this.root, source);
    this.source = readFileSync(this.sourcePath, "utf8");
    const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
    for (const args of [
      ["init", "--quiet"],
      ["add", "--all"],
      [...identity, "commit", "--quiet", "--message=Base"],
    ])
      execFileSync("git", args, { cwd: this.root });
  }

  profilePatch(source: string): { profile: Profile; slowdown: number } {
    writeFileSync(this.sourcePath, source);
    const json = join(this.directory, "result.json");
    const env = { ...process.env, CI: "", NOISEGATE_CACHE: join(this.directory, "cache") };
    const flags = [
      "--base",
      "HEAD",
      "--budget",
      process.env.BENCH_BUDGET ?? "40s",
      "--time",
      process.env.BENCH_TIME ?? "30s",
      "--json",
      json,
    ];
    spawnSync(process.execPath, [CLI, "profile", ...flags], { cwd: this.root, env });
    const result: Result = JSON.parse(readFileSync(json, "utf8"));
    const [profile] = result.profiles ?? [];
    if (result.error) throw new Error(`${result.error.message}\n${result.error.output ?? ""}`);
    if (!profile) throw new Error("No round fitted the budget. Raise BENCH_BUDGET.");
    const metric = result.metrics.find(({ name }) => name === profile.name);
    const ratio = 1 + (metric?.change.estimate ?? 0);
    return { profile, slowdown: (metric?.better === "higher" ? 1 / ratio : ratio) - 1 };
  }

  [Symbol.dispose](): void {
    rmSync(this.directory, { recursive: true, force: true });
  }
}

/**
 * Plants slowdowns inside a harmless diff, and counts how often the responsible function or its direct caller is
 * named first. The first unchanged run of each runtime gives the functions' times, which size the slowdowns.
 * BENCH_RUNTIMES, BENCH_KINDS and BENCH_SLOWDOWNS (percentages) are comma-separated selections.
 * BENCH_UNCHANGED is the number of unchanged runs for each runtime.
 */
export async function main(): Promise<void> {
  const rows: {
    runtime: string;
    kind: Kind | "unchanged";
    slowdown: number;
    profile: Profile;
    isCorrect: boolean;
  }[] = [];
  const addRow = (row: (typeof rows)[number]): void => {
    rows.push(row);
    console.error(formatRow(row).join("  "));
  };
  const formatRow = ({ runtime, kind, slowdown, profile, isCorrect }: (typeof rows)[number]): string[] => [
    runtime,
    kind,
    `${(100 * slowdown).toFixed(1)}%`,
    profile.functions[0]?.name ?? profile.message ?? "none",
    isCorrect ? "yes" : "no",
    String(profile.pairs),
    `${profile.seconds.toFixed(1)} s`,
  ];
  for (const name of readList("BENCH_RUNTIMES", Object.keys(RUNTIMES))) {
    const runtime = RUNTIMES[name];
    if (!runtime)
      throw new Error(`BENCH_RUNTIMES has "${name}". Choose from ${Object.keys(RUNTIMES).join(", ")}.`);
    using fixture = new Fixture(name, runtime);
    for (let index = 0; index < Math.max(1, Number(process.env.BENCH_UNCHANGED ?? 4)); index++) {
      const outcome = fixture.profilePatch(prependComment(fixture.source, runtime.source));
      addRow({
        runtime: name,
        kind: "unchanged",
        ...outcome,
        isCorrect: outcome.profile.status === "no-function",
      });
    }
    const reference = rows.at(-1)?.profile as Profile;
    for (const kind of readList("BENCH_KINDS", Object.keys(KINDS)) as Kind[]) {
      for (const percent of readList("BENCH_SLOWDOWNS", ["13", "25"])) {
        const slowed = scaleLoop(
          fixture.source,
          kind,
          1 + Number(percent) / 100 / computeTimeFraction(reference, kind),
        );
        const outcome = fixture.profilePatch(applyHarmlessChanges(slowed, runtime));
        const isCorrect = KINDS[kind].some((pattern) =>
          pattern.test(outcome.profile.functions[0]?.name ?? ""),
        );
        addRow({ runtime: name, kind, ...outcome, isCorrect });
      }
    }
  }
  printTable(
    ["Runtime", "Patch", "Measured slowdown", "First function", "Correct", "Pairs", "Extra time"],
    rows.map(formatRow),
  );
  const groups = Map.groupBy(rows, ({ kind }) =>
    kind === "unchanged" ? "Unchanged: no function is named" : "Planted: the function or its caller is first",
  );
  printTable(
    ["Runs", "Correct", "Median extra time", "Maximum"],
    Array.from(groups, ([title, group]) => {
      const seconds = group.map(({ profile }) => profile.seconds);
      const times = [computeMedian(seconds), Math.max(...seconds)].map((value) => `${value.toFixed(1)} s`);
      return [title, `${group.filter(({ isCorrect }) => isCorrect).length} of ${group.length}`, ...times];
    }),
  );
}
