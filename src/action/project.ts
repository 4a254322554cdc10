import type { ProjectOptions } from "../commands/history/project.ts";
import { openBucketStore } from "../ec2/history-store.ts";
import type { Step } from "./step.ts";

/**
 * The history's branch is accessed with the step's token, so the checkout need not persist its credentials.
 */
export function createProjectOptions(step: Step): ProjectOptions {
  const { config, store, shard, token, region } = step.inputs;
  const key = `http.${step.context.serverUrl}/.extraheader`;
  const header = `AUTHORIZATION: basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
  // An empty value drops the checkout's own header: GitHub refuses two.
  const gitSettings = token ? ["", header].map((value) => [key, value] as const) : [];
  const openBucket: ProjectOptions["openBucket"] = async (bucket, prefix) =>
    openBucketStore(bucket, prefix, region ? (await import("./cloud.ts")).connectCloud(step).aws : undefined);
  return { cwd: step.cwd, config, store, shard, gitSettings, openBucket };
}
