import { runGit } from "../../git/git.ts";
import { UserError } from "../../util/errors.ts";
import { runSubprocess } from "../../util/subprocess.ts";

const DOCKER_TIMEOUT_MS = 20_000;

/** Image ids by tag. Docker's daemon sets tags, so a trace of the build does not show them. */
export type ImageTags = ReadonlyMap<string, string>;

/** Returns the Docker tags that were set after `since`. Docker is queried only if the project at `root` has a Dockerfile. */
export async function listImageTags(since: Date, root: string, env: NodeJS.ProcessEnv): Promise<ImageTags> {
  const files = ["ls-files", "--cached", "--others", "--exclude-standard", "--", ":(icase)*dockerfile*"];
  if (!(await runGit(files, { cwd: root }))) return new Map();
  const events = [
    "events",
    `--since=${since.toISOString()}`,
    `--until=${new Date().toISOString()}`,
    "--filter=event=tag",
    "--format={{.Actor.Attributes.name}} {{.Actor.ID}}",
  ];
  // If Docker is unavailable, the build tagged nothing.
  const stdout = await runSubprocess("docker", events, { env, timeout: DOCKER_TIMEOUT_MS }).catch(() => "");
  return new Map(Array.from(stdout.matchAll(/^(\S+) (\S+)$/gm), ([, tag = "", id = ""]) => [tag, id]));
}

/** If both builds give one tag to different images, both sides would run the image that was built last. */
export function requireDistinctTags(first: ImageTags, second: ImageTags): void {
  const [tag] = [...first].find(([name, id]) => second.has(name) && second.get(name) !== id) ?? [];
  if (tag === undefined) return;
  throw new UserError(
    `The builds of both sides tag the image ${tag}, so both would run the same code. Build it with \`--iidfile image.id\` and no tag, and run \`$(cat image.id)\`.`,
  );
}
