import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Config } from "../../config/schema.ts";
import { formatShellCommand } from "../../util/escape.ts";
import { isNativeHarness } from "../harnesses/harness.ts";
import shimScript from "./compiler-shim.sh?raw";
import { createRustAlignmentPrefix } from "./rust-alignment.ts";

const COMPILER_NAME = /^(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-\d+)?$/;

/** Whether a harness runs C, C++ or Rust programs that `build` compiles. */
export function alignsCompilers({ tasks }: Config): boolean {
  return Object.values(tasks).some(({ harness }) => isNativeHarness(harness));
}

/**
 * Returns shell text to put before `build`, so that rustc and the C and C++ compilers on `searchPath` align every function to
 * 64 bytes. It is empty unless `alignsCompilers`. Setting `CXXFLAGS` would replace a makefile's default flags, `-O2`
 * among them, so shims in `shimDirectory` add the flag.
 */
export async function createCompilerAlignmentPrefix(
  config: Config,
  searchPath: string,
  shimDirectory: string,
): Promise<string> {
  if (!alignsCompilers(config)) return "";
  const listings = await Promise.all(searchPath.split(":").map((entry) => readdir(entry).catch(() => [])));
  await mkdir(shimDirectory, { recursive: true });
  for (const name of new Set(listings.flat().filter((entry) => COMPILER_NAME.test(entry)))) {
    await writeFile(join(shimDirectory, name), shimScript, { mode: 0o755 });
  }
  // Cargo's fingerprints ignore the wrapper, so a harness would reuse whatever `build` left unaligned.
  const rustPrefix = await createRustAlignmentPrefix(shimDirectory);
  return `${rustPrefix}export PATH=${formatShellCommand([shimDirectory])}:"$PATH"; `;
}
