import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Build, Config } from "../../config/schema.ts";
import type { Repository } from "../../git/repository.ts";
import { getCheckoutPath, type Host } from "../../hosts/host.ts";
import { withErrorContext } from "../../result/failure.ts";
import type { Side } from "../../result/verdicts.ts";
import { removeDirectory } from "../../util/directories.ts";
import { type ImageTags, listImageTags, requireDistinctTags } from "../isolation/image-tags.ts";
import { BUILD_SCOPE, type Isolation, type TracedBuild } from "../isolation/isolation.ts";
import { alignsCompilers, createCompilerAlignmentPrefix } from "../layout/c-alignment.ts";
import { type Command, executeInNewScope } from "../trial/command.ts";
import { type ArtifactOptions, findArtifacts, unpackArtifact } from "./artifacts.ts";
import { restoreOrBuildBase } from "./build-cache.ts";
import { computeBuildKey } from "./build-key.ts";
import type { CargoCache } from "./cargo-cache.ts";
import { checkOutSides } from "./checkouts.ts";
import type { SideSource } from "./sources.ts";

export interface BuildContext {
  readonly repository: Repository;
  readonly sources: Readonly<Record<Side, SideSource>>;
  readonly config: Config;
  /** The local host. */
  readonly host: Host;
  readonly environment: NodeJS.ProcessEnv;
  readonly isolation: Isolation;
  readonly signal?: AbortSignal;
  step(text: string): void;
  note(text: string): void;
}

type BuildSettings = Build & Pick<Config, "env">;

export interface BuildOptions extends ArtifactOptions {
  /** Only this side. Default: both. */
  readonly side?: Side;
  /** Variables for the build alone. They are not part of the cache key, since they are secrets that change. */
  readonly env?: Readonly<Record<string, string>>;
  /** Default: every crate is compiled. */
  readonly cargoCache?: CargoCache;
}

/** Checks out each side on the host, and builds it or unpacks its artifact. Returns the id of the base's cached build. */
export async function buildSides(
  context: BuildContext,
  options: BuildOptions = {},
): Promise<string | undefined> {
  const { repository, sources, config, environment, isolation } = context;
  // The patch is built first: it is more likely to fail, and a failure of the base then implies that the
  // patch builds.
  const sides = options.side ? [options.side] : (["patch", "base"] as const);
  const artifacts = await findArtifacts(options);
  const lfsPointers = await checkOutSides(context, sides);
  // The error for a wrong artifact names no side, so it cannot be accepted as a broken base.
  for (const side of sides) {
    if (artifacts[side]) await unpackArtifact(context, side, artifacts[side]);
    await isolation.prepareCheckout(side);
  }
  const restoreCrates = async (side: Side, allowsLocalUnits = false): Promise<void> => {
    const getCacheKey = async (): Promise<string | undefined> =>
      config.build && runCacheKeyCommand(context, { ...config.build, env: config.env });
    await options.cargoCache?.restore(side, { allowsLocalUnits, getCacheKey });
  };
  if (!config.build) {
    for (const side of sides) await restoreCrates(side, side === "base" && !artifacts.base);
    return undefined;
  }
  const build = { ...config.build, env: { ...config.env, ...options.env } };
  let cachedBuildId: string | undefined;
  let previousTags: ImageTags = new Map();
  for (const side of sides.filter((each) => !artifacts[each])) {
    const startedAt = new Date();
    // The cache holds only the checkout, so it cannot replace a build that tags an image.
    if (side === "base" && build.cache && previousTags.size === 0) {
      const { commit, tree } = sources.base;
      const inputs = [
        commit,
        tree,
        lfsPointers,
        build.run,
        alignsCompilers(config),
        config.env,
        await runCacheKeyCommand(context, build),
      ];
      const key = computeBuildKey(inputs, environment);
      let isRestored = true;
      cachedBuildId = await restoreOrBuildBase(context, key, () => {
        isRestored = false;
        return buildSide(context, build, side, () => restoreCrates(side));
      });
      // A harness compiles after the build, so the build cache lacks its crates.
      if (isRestored) await restoreCrates(side, true);
    } else {
      await buildSide(context, build, side, () => restoreCrates(side));
    }
    const tags = await listImageTags(startedAt, repository.root, environment);
    requireDistinctTags(previousTags, tags);
    previousTags = tags;
  }
  return cachedBuildId;
}

async function buildSide(
  context: BuildContext,
  build: BuildSettings,
  side: Side,
  restoreCrates: () => Promise<void>,
): Promise<TracedBuild> {
  const { host, isolation, config, environment } = context;
  await restoreCrates();
  context.step(`Building the ${side}`);
  const resetCheckout = async (): Promise<void> => {
    await removeDirectory(getCheckoutPath(host, side));
    await checkOutSides(context, [side]);
    await isolation.prepareCheckout(side);
  };
  const searchPath = build.env.PATH ?? environment.PATH ?? "";
  const prefix = await createCompilerAlignmentPrefix(config, searchPath, join(host.directory, "compilers"));
  return isolation.traceBuild(
    side,
    () => runBuildCommand(context, build, side, "build", prefix + build.run),
    resetCheckout,
  );
}

async function runCacheKeyCommand(context: BuildContext, build: BuildSettings): Promise<string | undefined> {
  if (build.cacheKey === undefined) return undefined;
  return readFile(await runBuildCommand(context, build, "base", "cacheKey", build.cacheKey), "utf8");
}

/** Returns the path of the command's log. */
async function runBuildCommand(
  { host, signal }: BuildContext,
  { env, timeout }: BuildSettings,
  side: Side,
  configKey: string,
  command: string,
): Promise<string> {
  const log = join(host.logs, `${configKey}-${side}.log`);
  const spec: Command["spec"] = { command, cwd: getCheckoutPath(host, side), env, scope: BUILD_SCOPE, log };
  await executeInNewScope({ title: `The ${configKey} command`, host, spec }, timeout, signal).catch(
    (error) => {
      throw withErrorContext(error, { side });
    },
  );
  return log;
}
