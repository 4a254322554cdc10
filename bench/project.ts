import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { stringify } from "yaml";
import type { Result } from "../src/result/result.ts";
import { createRandom } from "../src/stats/random.ts";
import { formatMarkdownTable } from "../src/util/table.ts";

export const ROOT = resolve(import.meta.dirname, "..");
export const CLI = join(ROOT, "dist/cli.js");
export const TOOLS = process.env.NOISEGATE_TOOLS ?? join(ROOT, ".tools");

export function installTools(group: string): void {
  execFileSync("bash", [join(ROOT, "tests/system/install.sh"), group], {
    stdio: ["ignore", "ignore", "inherit"],
  });
}

export function printTable(titles: readonly string[], rows: readonly string[][]): void {
  console.log(
    `${formatMarkdownTable(
      titles.map((title) => ({ title })),
      rows,
    )}\n`,
  );
}

/** A temporary repository with one task, whose command is each side's script. */
export class Project implements Disposable {
  /** Exported to commands as `$BENCH`. It is outside the repository. */
  readonly directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  private readonly root = join(this.directory, "project");
  private readonly env = {
    ...process.env,
    PATH: `${process.env.PATH}:${join(TOOLS, "tools/bin")}`,
    CI: "",
    BENCH: this.directory,
    NOISEGATE_CACHE: join(this.directory, "cache"),
  };

  run(scripts: { base: string; patch: string }, task: object = {}, top: object = {}): Result {
    const { root: cwd, env } = this;
    const runGit = (...args: string[]): unknown => execFileSync("git", args, { cwd });
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(cwd);
    writeFileSync(
      join(cwd, "noisegate.yml"),
      stringify({ ...top, tasks: { work: { run: ". ./work.sh", ...task } } }),
    );
    writeFileSync(join(cwd, "work.sh"), scripts.base);
    runGit("init", "--quiet");
    runGit("add", "--all");
    runGit(
      "-c",
      "user.name=Bench",
      "-c",
      "user.email=bench@example.com",
      "commit",
      "--quiet",
      "--message=Base",
    );
    writeFileSync(join(cwd, "work.sh"), scripts.patch);
    const json = join(this.directory, "result.json");
    spawnSync(process.execPath, [CLI, "run", "--base", "HEAD", "--json", json], { cwd, env });
    const result: Result = JSON.parse(readFileSync(json, "utf8"));
    if (result.error) throw new Error(`${result.error.message}\n${result.error.output ?? ""}`);
    return result;
  }

  /** The seconds that hyperfine measures for each run of a command. */
  runHyperfine(command: string, ...flags: string[]): number[] {
    const json = join(this.directory, "hyperfine.json");
    const args = [...flags, "--export-json", json, command];
    execFileSync("hyperfine", args, { env: this.env, stdio: "ignore" });
    return JSON.parse(readFileSync(json, "utf8")).results[0].times;
  }

  /**
   * Writes `$BENCH/<name>`: seeded words with a uniform distribution of content, so that work is proportional
   * to `bytes`.
   */
  writeText(name: string, bytes: number): void {
    const random = createRandom(1);
    const words = Array.from({ length: 5000 }, () => Math.floor(random() * 36 ** 6).toString(36));
    const drawWord = (): string => words[Math.floor(random() ** 2 * words.length)] ?? "";
    const lines = Array.from({ length: Math.ceil(bytes / 50) }, () =>
      Array.from({ length: 8 }, drawWord).join(" "),
    );
    writeFileSync(join(this.directory, name), lines.join("\n").slice(0, bytes));
  }

  [Symbol.dispose](): void {
    rmSync(this.directory, { recursive: true, force: true });
  }
}

export function getWallTime(result: Result): Result["metrics"][number] {
  return result.metrics.find(({ name }) => name === "wall time") as Result["metrics"][number];
}
