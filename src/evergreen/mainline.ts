import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import * as z from "zod";
import { UserError } from "../util/errors.ts";
import { type Expansions, getOutputPath } from "./expansions.ts";
import { writeDocument } from "./publish.ts";
import type { Step } from "./steps.ts";

/** The newest mainline commit on which a variant has run the gate. `order` is its `revision_order_id`. */
const checkpointSchema = z.object({ commit: z.string().regex(/^[0-9a-f]{40,64}$/), order: z.int() });
type Checkpoint = z.output<typeof checkpointSchema>;

/**
 * Selects the base of a mainline commit. Evergreen activates only the newest of the commits that land together, so
 * the parent may never have been measured. Reads `previous.json`, and writes `expansions.json` and, if this commit is
 * newer, `next.json`. The plugin's functions transfer these files to and from S3.
 */
export async function selectMainlineBase({ expansions }: Pick<Step, "expansions">): Promise<void> {
  const { requester, revision, revision_order_id, noisegate_mainline_base } = expansions;
  const previous = requester === "commit" ? await readCheckpoint(expansions) : undefined;
  // The tasks of a task group share a working directory.
  await rm(getOutputPath(expansions, "mainline"), { recursive: true, force: true });
  const order = Number(revision_order_id);
  if (requester === "commit" && (!previous || previous.order < order)) {
    await writeDocument(expansions, "mainline/next.json", { commit: revision, order });
  }
  // A commit older than the checkpoint, as in a stepback, is already covered by a newer commit's comparison.
  const base = previous && previous.order < order - 1 ? previous.commit : "parent";
  await writeDocument(expansions, "mainline/expansions.json", {
    noisegate_mainline_base: noisegate_mainline_base ?? base,
  });
}

async function readCheckpoint(expansions: Expansions): Promise<Checkpoint | undefined> {
  const path = getOutputPath(expansions, "mainline", "previous.json");
  if (!existsSync(path)) return undefined;
  const text = await readFile(path, "utf8");
  try {
    return checkpointSchema.parse(JSON.parse(text));
  } catch {
    throw new UserError(
      `The object for ${expansions.build_variant} under noisegate/mainline/ in the bucket is not a valid checkpoint. Delete it, and restart the task.`,
    );
  }
}
