import { existsSync } from "node:fs";
import { readdir, readFile, realpath, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { restoreFiles } from "../../git/checkout.ts";
import { getCheckoutPath } from "../../hosts/host.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { createAtomically, writeFileAtomically } from "../../util/atomic-write.ts";
import { UserError } from "../../util/errors.ts";
import { abbreviateCommit } from "../../util/format.ts";
import { runSubprocess } from "../../util/subprocess.ts";
import type { BuildContext } from "./builds.ts";

/** Names the commit and the files that an artifact of `noisegate build` was made from. */
const STAMP = ".noisegate-build";
const TAR = /\.(tar(\.\w+)?|tgz)$/;
/** A checkout's .git refers to the workspace that created it, so it is excluded. */
const WITHOUT_GIT = "--exclude=.git";

export interface ArtifactOptions {
  /**
   * Sides that were built elsewhere: each a directory or tar file, whose files overlay that side's checkout.
   */
  readonly artifacts?: Readonly<Partial<Record<Side, string>>>;
  /** The base directory of those paths. Default: the working directory. */
  readonly cwd?: string;
}

export async function findArtifacts({
  artifacts = {},
  cwd = "",
}: ArtifactOptions): Promise<Partial<Record<Side, string>>> {
  const found: Partial<Record<Side, string>> = {};
  for (const side of SIDES) {
    if (artifacts[side] !== undefined)
      found[side] = await locateArtifact(resolve(cwd, artifacts[side]), side);
  }
  if (found.base && found.base === found.patch) {
    throw new UserError(
      `Both sides are the artifact ${found.base}, which would pass any patch. Give each its own.`,
    );
  }
  return found;
}

/** CI systems drop file modes, so an artifact usually arrives as a directory that holds one tar file. */
async function locateArtifact(path: string, side: Side): Promise<string> {
  if (!existsSync(path)) throw new UserError(`The ${side}'s artifact ${path} does not exist.`);
  if (!(await stat(path)).isDirectory()) return realpath(path);
  const [first, ...rest] = await readdir(path);
  if (first === undefined) throw new UserError(`The ${side}'s artifact ${path} is an empty directory.`);
  return realpath(rest.length === 0 && TAR.test(first) ? join(path, first) : path);
}

/** Packs a built side, with the modes and links that artifact stores lose. */
export async function packArtifact(context: BuildContext, side: Side, file: string): Promise<void> {
  const checkout = getCheckoutPath(context.host, side);
  const { commit, tree } = context.sources[side];
  const outputs = context.config.build?.outputs ?? ["."];
  const missing = outputs.find((output) => !existsSync(join(checkout, output)));
  if (missing !== undefined) {
    throw new UserError(`\`build.outputs\` names "${missing}", which the ${side}'s build did not make.`);
  }
  await writeFileAtomically(join(checkout, STAMP), `${commit} ${tree}`);
  await createAtomically(file, (temporaryPath) =>
    runTar(context, ["-cf", temporaryPath, "-C", checkout, WITHOUT_GIT, "--", ...outputs, `./${STAMP}`]),
  );
}

export async function unpackArtifact(context: BuildContext, side: Side, artifact: string): Promise<void> {
  const { host, config, repository } = context;
  context.step(`Unpacking the ${side}`);
  const checkout = getCheckoutPath(host, side);
  const isDirectory = (await stat(artifact)).isDirectory();
  const file = isDirectory ? join(host.directory, "artifact.tar") : artifact;
  if (isDirectory) await runTar(context, ["-cf", file, "-C", artifact, WITHOUT_GIT, "."]);
  await runTar(context, ["-xf", file, "-C", checkout, "--no-same-owner", WITHOUT_GIT]);
  if (isDirectory) await rm(file);

  const stamp = join(checkout, STAMP);
  if (existsSync(stamp)) {
    requireSource(await readFile(stamp, "utf8"), context, side);
    return rm(stamp);
  }
  context.note(`The ${side} was built elsewhere, and nothing shows which commit its artifact is of.`);
  // It may hold its own commit's workloads, where both sides must have the patch's.
  await restoreFiles(repository, checkout, config.workloads);
}

function requireSource(stamp: string, { sources }: BuildContext, side: Side): void {
  const { commit, tree } = sources[side];
  if (stamp === `${commit} ${tree}`) return;
  const origin = stamp.startsWith(commit) ? "other files" : `commit ${abbreviateCommit(stamp)}`;
  throw new UserError(
    `The ${side} is ${abbreviateCommit(commit)}, but its artifact was built from ${origin}. Build it again, and check that the sides are not swapped.`,
  );
}

async function runTar({ signal }: BuildContext, args: readonly string[]): Promise<void> {
  await runSubprocess("tar", args, { signal }).catch((error) => {
    throw new UserError(
      `An artifact must be a directory or a tar file, and tar failed: ${error.stderr || error.message}`,
    );
  });
}
