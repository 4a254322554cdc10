import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import type { Result } from "../src/result/result.ts";
import { ROOT, TOOLS } from "./project.ts";

export interface ExampleOptions {
  /** The Noisegate checkout whose example and CLI are used. */
  readonly release?: string;
  /** Replaces top-level keys of the config. */
  readonly config?: object;
  /** Replaces keys of every task. */
  readonly task?: object;
  /** The patch: for each file, the text to replace and its replacement. */
  readonly patch?: Readonly<Record<string, readonly [string | RegExp, string]>>;
  /** Edits that both sides have, in the form of `patch`. */
  readonly base?: ExampleOptions["patch"];
  readonly flags: readonly string[];
}

/** Runs the gate on a temporary copy of the example `name`. `seconds` is the whole process. */
export async function runExample(
  name: string,
  options: ExampleOptions,
): Promise<{ result: Result; seconds: number }> {
  const { release = ROOT } = options;
  const directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  const [cwd, json] = [join(directory, "project"), join(directory, "result.json")];
  const editFiles = (edits: ExampleOptions["patch"] = {}): void => {
    for (const [file, [pattern, replacement]] of Object.entries(edits)) {
      const text = readFileSync(join(cwd, file), "utf8");
      const edited = text.replace(pattern, () => replacement);
      if (edited === text) throw new Error(`${file} of the ${name} example does not contain ${pattern}.`);
      writeFileSync(join(cwd, file), edited);
    }
  };
  try {
    cpSync(join(release, "examples", name), cwd, { recursive: true });
    editFiles(options.base);
    const configFile = join(cwd, "noisegate.yml");
    const config = { ...parse(readFileSync(configFile, "utf8"), { merge: true }), ...options.config };
    for (const task of Object.values<object>(config.tasks)) Object.assign(task, options.task);
    // The example's own build downloads the server and its driver, which are installed already.
    if (name === "mongodb")
      config.build = `ln -s ${TOOLS}/mongodb-8.0 mongodb; ln -s ${ROOT}/node_modules node_modules`;
    writeFileSync(configFile, stringify(config));
    const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
    for (const args of [["init"], ["add", "--all"], [...identity, "commit", "--message=Base"]])
      execFileSync("git", args, { cwd, stdio: "ignore" });
    editFiles(options.patch);
    const env = {
      ...process.env,
      PATH: `${join(TOOLS, "tools/bin")}:${process.env.PATH}`,
      CI: "",
      NOISEGATE_CACHE: join(directory, "cache"),
      NOISEGATE_MEASURE_ALL: "1",
      NOISEGATE_PROFILE: "0",
    };
    const args = [join(release, "dist/cli.js"), "run", "--base", "HEAD", "--json", json, ...options.flags];
    const startTime = performance.now();
    await once(spawn(process.execPath, args, { cwd, env, stdio: "ignore" }), "close");
    const result: Result = JSON.parse(readFileSync(json, "utf8"));
    if (result.error) throw new Error(`${result.error.message}\n${result.error.output ?? ""}`);
    return { result, seconds: (performance.now() - startTime) / 1000 };
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
