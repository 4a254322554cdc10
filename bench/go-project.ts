import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Result } from "../src/result/result.ts";
import { CLI, ROOT, TOOLS } from "./project.ts";

/** The packages of bench/fixtures/go-suites. */
export const GO_SUITES = ["text", "store", "stdlib"] as const;
export type GoSuite = (typeof GO_SUITES)[number];

const FIRST_RELEASE = "58ab00e";

/** A temporary repository with the Go suites committed, in which patches are made as uncommitted changes. */
export class GoProject implements Disposable {
  private readonly directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  readonly root = join(this.directory, "project");

  constructor(suites: readonly GoSuite[], env: Readonly<Record<string, string>> = {}) {
    cpSync(join(ROOT, "bench/fixtures/go-suites"), this.root, { recursive: true });
    const tasks = { go: { harness: "go", packages: suites.map((suite) => `./${suite}`), env } };
    writeFileSync(join(this.root, "noisegate.yml"), stringify({ tasks }));
    this.runGit("init", "--quiet");
    this.runGit("add", "--all");
    this.runGit("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "--message=Base");
  }

  resetPatch(): void {
    this.runGit("reset", "--hard");
    this.runGit("clean", "--force");
  }

  /** Changes a constant of the same length in code that every benchmark runs. No function moves. */
  editSharedCode(variant: number): void {
    this.setSlowedBenchmark(String(variant % 10_000).padStart(4, "0"));
  }

  /** Adds `statementCount` statements that run once at start-up, and that move the code of every suite. */
  shiftCode(statementCount: number): void {
    const statements = Array.from(
      { length: statementCount },
      (_, index) => `\tpadding = padding*${3 + 2 * index} + 1\n`,
    );
    const source = `package measure\n\nvar padding = len(slowedBenchmark)\n\nfunc init() {\n${statements.join("")}}\n`;
    writeFileSync(join(this.root, "measure/init.go"), source);
  }

  /** Makes the benchmark `name` do 10% more work. */
  setSlowedBenchmark(name: string): void {
    const path = join(this.root, "measure/slowed.go");
    writeFileSync(path, readFileSync(path, "utf8").replace('"none"', JSON.stringify(name)));
  }

  /** Runs the gate at default settings, without the profile of a regression. `seconds` is the whole process, including both builds. */
  runGate(cli: string = CLI): { result: Result; seconds: number } {
    const json = join(this.directory, "result.json");
    const cache = join(this.directory, cli === CLI ? "a" : "b");
    const env = { ...process.env, CI: "", NOISEGATE_CACHE: cache, NOISEGATE_PROFILE: "0" };
    const startedAt = performance.now();
    spawnSync(process.execPath, [cli, "run", "--base", "HEAD", "--json", json], { cwd: this.root, env });
    const seconds = (performance.now() - startedAt) / 1000;
    const result: Result = JSON.parse(readFileSync(json, "utf8"));
    if (result.error) throw new Error(`${result.error.message}\n${result.error.output ?? ""}`);
    return { result, seconds };
  }

  [Symbol.dispose](): void {
    rmSync(this.directory, { recursive: true, force: true });
  }

  private runGit(...args: string[]): void {
    execFileSync("git", args, { cwd: this.root, stdio: "ignore" });
  }
}

/** Builds release 0.1.0 from this repository's history on first use, and returns the path of its CLI. */
export function buildFirstRelease(): string {
  const directory = join(TOOLS, `noisegate-${FIRST_RELEASE}`);
  const cli = join(directory, "dist/cli.js");
  if (existsSync(cli)) return cli;
  mkdirSync(directory, { recursive: true });
  const archive = execFileSync("git", ["archive", FIRST_RELEASE], { cwd: ROOT, maxBuffer: 1e9 });
  execFileSync("tar", ["-x"], { cwd: directory, input: archive });
  execFileSync("npm", ["ci", "--no-audit", "--no-fund"], { cwd: directory, stdio: "ignore" });
  return cli;
}
