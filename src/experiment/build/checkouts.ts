import { join } from "node:path";
import { checkOut } from "../../git/checkout.ts";
import type { LfsPointer } from "../../git/lfs.ts";
import type { Repository } from "../../git/repository.ts";
import { getCheckoutPath, type Host } from "../../hosts/host.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { removeDirectory } from "../../util/directories.ts";
import { UserError } from "../../util/errors.ts";
import { formatPaths } from "../../util/format.ts";
import { waitForAll } from "../../util/promises.ts";
import type { SideSource } from "./sources.ts";

export interface CheckoutContext {
  readonly repository: Repository;
  readonly sources: Readonly<Record<Side, SideSource>>;
  readonly host: Pick<Host, "directory">;
  note(text: string): void;
}

/**
 * Checks out `sides` on the host, and returns the Git LFS files that are pointers on both sides. A pointer on one side
 * only is an error: the benchmark would read it in place of the content, or miss a change to that content.
 */
export async function checkOutSides(context: CheckoutContext, sides: readonly Side[]): Promise<LfsPointer[]> {
  const { repository, sources, host, note } = context;
  const pointers: Record<Side, LfsPointer[]> = { base: [], patch: [] };
  const checkOutSide = async (side: Side, directory: string): Promise<void> => {
    pointers[side] = await checkOut(repository, sources[side], directory, sources[side].toClone);
  };
  await waitForAll(sides.map((side) => checkOutSide(side, getCheckoutPath(host, side))));
  if (pointers.base.length + pointers.patch.length === 0) return [];

  for (const side of SIDES.filter((each) => !sides.includes(each))) {
    const directory = join(host.directory, "other-side");
    await checkOutSide(side, directory).finally(() => removeDirectory(directory));
  }
  for (const side of SIDES) {
    const otherOids = new Set(pointers[side === "base" ? "patch" : "base"].map(({ oid }) => oid));
    const unmatched = pointers[side].filter(({ oid }) => !otherOids.has(oid));
    if (unmatched.length === 0) continue;
    throw new UserError(
      `The sides differ in Git LFS files whose content is not available for the ${side}: ${formatPaths(unmatched.map(({ path }) => path))}. Run \`git lfs fetch origin ${sources.base.commit} ${sources.patch.commit}\` first, or give Noisegate's workflow \`lfs: true\`.`,
    );
  }
  note(
    `The content of these Git LFS files is not available, so both sides hold the same pointer files: ${formatPaths(pointers.patch.map(({ path }) => path))}. If a benchmark reads them, run \`git lfs pull\` first, or give Noisegate's workflow \`lfs: true\`.`,
  );
  return pointers.base;
}
