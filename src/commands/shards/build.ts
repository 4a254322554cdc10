import { resolve } from "node:path";
import { packArtifact } from "../../experiment/build/artifacts.ts";
import { buildSides } from "../../experiment/build/builds.ts";
import { Session, type SessionOptions } from "../../experiment/session.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";

export interface BuildArtifactsOptions extends SessionOptions {
  /** The directory for `base.tar` and `patch.tar`. */
  readonly output: string;
  /** Only this side. Default: both. */
  readonly side?: Side;
  /** Environment variables for the build command only. */
  readonly env?: Readonly<Record<string, string>>;
}

export interface Built {
  readonly files: readonly string[];
  /** The cache key of the base's build, if it is cached. */
  readonly baseKey: string | undefined;
}

/** Builds each side into an artifact that `run` can use instead of building. */
export function buildArtifacts(options: BuildArtifactsOptions): Promise<Built> {
  const { side, output, env, cwd = "" } = options;
  const session = new Session(options, Object.values(env ?? {}));
  return session.run(async () => {
    const sides = await session.resolve();
    const baseKey = await buildSides(sides, { side, env });
    const files: string[] = [];
    for (const builtSide of side ? [side] : SIDES) {
      const file = resolve(cwd, output, `${builtSide}.tar`);
      await packArtifact(sides, builtSide, file);
      files.push(file);
    }
    return { files, baseKey };
  });
}
