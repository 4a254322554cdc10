import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomically } from "../../../util/atomic-write.ts";
import { getErrorMessage, UserError } from "../../../util/errors.ts";
import { readFiles, type Store } from "./store.ts";

export function createDirectoryStore(root: string): Store {
  return {
    async add(files) {
      for (const { path, bytes } of files) {
        await writeFileAtomically(join(root, path), bytes).catch((error) => {
          throw new UserError(
            `Cannot add to the history in ${root}: ${getErrorMessage(error)}. Name a writable directory with free space.`,
          );
        });
      }
    },
    async *read(directory) {
      try {
        const paths = await listFiles(root, directory).catch((error: NodeJS.ErrnoException) => {
          // Only a store with no such directory is empty. Any other error would omit part of the history.
          if (error.code === "ENOENT" && error.path === join(root, directory)) return [];
          throw error;
        });
        yield* readFiles(paths.sort(), (path) => readFile(join(root, path)));
      } catch (error) {
        throw new UserError(
          `Cannot read the history in ${root}: ${getErrorMessage(error)}. Restore that path, or give this user read access to it.`,
        );
      }
    },
  };
}

/** The paths, relative to `root`, of the files under `directory`. Follows symbolic links and omits hidden temporary files. */
async function listFiles(root: string, directory: string): Promise<string[]> {
  const entries = await readdir(join(root, directory), { withFileTypes: true });
  const pathLists = entries
    .filter(({ name }) => !name.startsWith("."))
    .map(async (entry) => {
      const path = `${directory}/${entry.name}`;
      const target = entry.isSymbolicLink() ? await stat(join(root, path)) : entry;
      return target.isDirectory() ? listFiles(root, path) : [path];
    });
  return (await Promise.all(pathLists)).flat();
}
