import { constants, copyFile, mkdir, readFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { parse } from "smol-toml";
import { glob } from "tinyglobby";
import * as z from "zod";
import { PRIVATE_ROOT } from "../../agent/private-directories.ts";
import type { Task } from "../../config/tasks.ts";
import { RunFailure } from "../../result/failure.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { formatChangeDirectory, formatShellCommand } from "../../util/escape.ts";
import { hashText } from "../../util/hash.ts";
import { readTextFile } from "../../util/text-files.ts";
import { createPrivateRoot } from "../isolation/plan-redirection.ts";
import { createRustAlignmentPrefix } from "../layout/rust-alignment.ts";
import { type Benchmark, type Checkout, getPackageDirectory, type Harness } from "./harness.ts";

const IGNORED_DIRECTORIES = ["**/target/**", "**/vendor/**", "**/node_modules/**"];

const benchTargetSchema = z.object({
  name: z.string(),
  path: z.string().optional(),
  harness: z.boolean().default(true),
  "required-features": z.array(z.string()).default([]),
});
const manifestSchema = z.object({ bench: z.array(benchTargetSchema).default([]) });
export type BenchTarget = z.infer<typeof benchTargetSchema>;

const artifactSchema = z.object({
  executable: z.string(),
  target: z.object({ name: z.string(), kind: z.tuple([z.literal("bench")]), src_path: z.string() }),
});

/** One compiled bench target. */
export interface BenchExecutable {
  /** Names it in a failure. */
  readonly name: string;
  /** The absolute path of its root source file. */
  readonly sourcePath: string;
  /** Returns a shell command that runs it as `cargo bench` does. */
  createCommand(args: readonly string[], variables?: Readonly<Record<string, string>>): string;
}

interface CargoLibrary extends Pick<Harness, "format"> {
  /** A string that every executable of this library contains. */
  readonly marker: string;
  listBenchmarks(executable: BenchExecutable, task: Task, checkout: Checkout): Promise<Benchmark[]>;
}

/** Creates the harness of a library that provides the `main` function of Cargo's bench targets. */
export function createCargoHarness({ format, marker, listBenchmarks }: CargoLibrary): Harness {
  return {
    format,
    getPaths: ({ packages = [] }) => packages.map(getPackageDirectory),
    async prepare(task, checkout) {
      const benchmarks: Benchmark[] = [];
      const foundTargets = new Set<string>();
      for (const directory of await findCrates(task, checkout)) {
        const targets = await readTargets(join(directory, "Cargo.toml"), task, checkout);
        for (const args of createBuildArguments(targets, task.features)) {
          for (const artifact of await compileTargets(directory, args, checkout)) {
            if (!(await readFile(artifact.executable)).includes(marker)) continue;
            foundTargets.add(artifact.target.name);
            const executable = await copyExecutable(directory, artifact, task, checkout);
            for (const benchmark of await listBenchmarks(executable, task, checkout)) {
              benchmarks.push({ ...benchmark, name: `${executable.name} ${benchmark.name}` });
            }
          }
        }
      }
      // The base may predate a target, but a mistyped name must not shrink the gate.
      const missingTarget = task.targets?.find((name) => !foundTargets.has(name));
      if (checkout.side === "patch" && missingTarget !== undefined) {
        throw new RunFailure(
          `No crate in \`packages\` has a ${format} bench target "${missingTarget}". Correct \`targets\`.`,
          {},
        );
      }
      return benchmarks;
    },
  };
}

export function parseBenchTargets(manifest: string): BenchTarget[] {
  return manifestSchema.parse(parse(manifest)).bench;
}

/** Returns one `cargo` command for each set of required features, since two sets may exclude each other. */
export function createBuildArguments(
  targets: readonly Pick<BenchTarget, "name" | "required-features">[],
  extraFeatures: readonly string[] = [],
): string[][] {
  const groups = Map.groupBy(targets, (target) =>
    [...target["required-features"], ...extraFeatures].toSorted().join(","),
  );
  return Array.from(groups, ([features, group]) => [
    ...["cargo", "bench", "--no-run"],
    ...group.flatMap(({ name }) => ["--bench", name]),
    ...(features ? ["--features", features] : []),
  ]);
}

async function findCrates({ packages = ["./..."] }: Task, checkout: Checkout): Promise<string[]> {
  const directories = new Set<string>();
  for (const pattern of packages) {
    const start = getPackageDirectory(pattern);
    const manifests = await glob(pattern.endsWith("...") ? "**/Cargo.toml" : "Cargo.toml", {
      cwd: join(checkout.directory, start),
      ignore: IGNORED_DIRECTORIES,
      followSymbolicLinks: false,
    });
    for (const manifest of manifests.sort()) directories.add(dirname(join(start, manifest)));
  }
  return [...directories];
}

/** Targets that use libtest are omitted, since a stable compiler rejects `#[bench]`. */
async function readTargets(manifest: string, task: Task, checkout: Checkout): Promise<BenchTarget[]> {
  try {
    return parseBenchTargets(await readTextFile(join(checkout.directory, manifest))).filter(
      ({ name, harness }) => !harness && (task.targets?.includes(name) ?? true),
    );
  } catch (error) {
    throw new RunFailure(`Cannot read ${manifest}: ${getErrorMessage(error)}`, {});
  }
}

/** Cargo runs in the crate's directory, from where it finds the workspace, the toolchain file and its config. It compiles only what `build` has not. */
async function compileTargets(
  directory: string,
  args: readonly string[],
  checkout: Checkout,
): Promise<z.infer<typeof artifactSchema>[]> {
  const cargo = formatShellCommand([...args, "--message-format=json-render-diagnostics"]);
  const alignment = await createRustAlignmentPrefix(checkout.directory);
  const messages = await checkout.run(
    `Compiling the bench targets of ${join(directory, "Cargo.toml")}`,
    `${alignment}${formatChangeDirectory(directory)} && ${cargo}`,
  );
  return messages
    .split("\n")
    .filter((line) => line.startsWith('{"reason":"compiler-artifact"'))
    .flatMap((line) => artifactSchema.safeParse(JSON.parse(line)).data ?? []);
}

/** Commands name a copy: the original path has a hash that differs between the sides, and a matrix may rebuild it. */
async function copyExecutable(
  directory: string,
  { executable, target }: z.infer<typeof artifactSchema>,
  task: Task,
  checkout: Checkout,
): Promise<BenchExecutable> {
  const name = join(directory, target.name);
  const key = hashText(`${task.name}\n${name}`, 12);
  const copyPath = join(checkout.directory, PRIVATE_ROOT, "cargo-bench", `${target.name}-${key}`);
  await createPrivateRoot(checkout.directory);
  await mkdir(dirname(copyPath), { recursive: true });
  await copyFile(executable, copyPath, constants.COPYFILE_FICLONE);
  const path = `./${relative(join(checkout.directory, directory), copyPath)}`;
  return {
    name,
    sourcePath: target.src_path,
    createCommand(args, variables = {}) {
      const assignments = Object.entries(variables).map(
        ([key, value]) => ` ${key}=${formatShellCommand([value])}`,
      );
      return `${formatChangeDirectory(directory)} && CARGO_MANIFEST_DIR="$PWD"${assignments.join("")} exec ${formatShellCommand([path, ...args])}`;
    },
  };
}

/** Reads the names from `--list`, in libtest's terse format. Criterion 0.3 writes `bench` for `benchmark`. */
export function parseTerseListing(listing: string): string[] {
  return [...new Set(listing.match(/^.+(?=: bench(?:mark)?$)/gm))];
}
