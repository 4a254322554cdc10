import { join } from "node:path";
import { writeWholeFile } from "../../util/write.ts";
import { readEntryFiles } from "./archive.ts";
import { openProject, type ProjectOptions } from "./project.ts";

/** Copies the entries that `nightly` reads to `directory`, so that the job that runs the workloads needs no credentials. */
export async function takeSnapshot(options: ProjectOptions, directory: string): Promise<void> {
  const [project, snapshotProject] = await Promise.all([
    openProject(options),
    openProject({ ...options, store: directory }),
  ]);
  await snapshotProject.store.add(await readEntryFiles(project.store));
  // An empty directory cannot be uploaded as an artifact.
  await writeWholeFile(join(directory, "source.txt"), `${project.location}\n`);
}
