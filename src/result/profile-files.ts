import { rm } from "node:fs/promises";
import { join } from "node:path";
import { glob } from "tinyglobby";
import { writeFileAtomically } from "../util/atomic-write.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import type { Profile } from "./profile.ts";
import { selectProfilesWithTrees } from "./profile-selection.ts";
import { SIDES } from "./verdicts.ts";

const MAX_STEM_LENGTH = 80;
const FILE_GLOB = "[0-9][0-9]-*.{base,patch}.pb.gz";

/**
 * Writes each side of each profile to `directory` in pprof's format, and deletes the files of an earlier call. It
 * creates no directory if no profile has a call tree.
 */
export async function saveProfileFiles(directory: string, profiles: readonly Profile[] = []): Promise<void> {
  try {
    for (const path of await glob(FILE_GLOB, { cwd: directory, absolute: true })) await rm(path);
    for (const [index, profile] of selectProfilesWithTrees(profiles).entries()) {
      const { encodePprof } = await import("./pprof.ts");
      // The names are untrusted, and the index keeps names that differ only in punctuation distinct.
      const stem = `${profile.task}-${profile.name}`.replace(/[^\w]+/g, "-").slice(0, MAX_STEM_LENGTH);
      const prefix = join(directory, `${String(index + 1).padStart(2, "0")}-${stem}`);
      for (const side of SIDES)
        await writeFileAtomically(`${prefix}.${side}.pb.gz`, encodePprof(profile, side));
    }
  } catch (error) {
    throw new UserError(`Cannot write the profiles to ${directory}: ${getErrorMessage(error)}`);
  }
}
