import { rm } from "node:fs/promises";
import { runSubprocess } from "./subprocess.ts";

/** Removes `directory` recursively, including read-only subdirectories such as those of Go's module cache. */
export async function removeDirectory(directory: string): Promise<void> {
  try {
    await rm(directory, { recursive: true, force: true });
  } catch {
    await runSubprocess("chmod", ["-R", "u+rwX", directory]);
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Copies the contents of `source` into `destination`, preserving timestamps, modes and symbolic links. */
export async function copyDirectory(source: string, destination: string): Promise<void> {
  await runSubprocess("cp", ["-a", "--reflink=auto", "-T", source, destination]);
}
