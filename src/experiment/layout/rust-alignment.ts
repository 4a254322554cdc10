import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { formatShellCommand } from "../../util/escape.ts";
import wrapperScript from "./rustc-wrapper.sh?raw";

/**
 * Returns shell text to put before a cargo command, so that it aligns every function
 * to 64 bytes. Cargo reads flags from only one of `RUSTFLAGS`, `target.*.rustflags` and `build.rustflags`, so
 * setting any of them could drop the user's. A wrapper adds to all of them, and calls the user's `RUSTC_WRAPPER`.
 */
export async function createRustAlignmentPrefix(wrapperParent: string): Promise<string> {
  const wrapper = join(wrapperParent, ".noisegate-rust", "rustc-wrapper");
  await mkdir(dirname(wrapper), { recursive: true });
  await writeFile(wrapper, wrapperScript, { mode: 0o755 });
  return `export NOISEGATE_RUSTC_WRAPPER="\${RUSTC_WRAPPER-}" RUSTC_WRAPPER=${formatShellCommand([wrapper])}; `;
}
