import { readFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";

/** A small project of one kind with a benchmark of 20000 iterations, in a given directory. */
export function sampleFiles(kind: string, directory = "."): Record<string, string> {
  const cwd = join(import.meta.dirname, "fixtures", kind);
  return Object.fromEntries(
    globSync("**", { cwd }).map((file) => [join(directory, file), readFileSync(join(cwd, file), "utf8")]),
  );
}
