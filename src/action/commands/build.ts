import { parseEnv } from "node:util";
import * as core from "@actions/core";
import { buildArtifacts } from "../../commands/shards/build.ts";
import { createErrorResult } from "../../result/create-result.ts";
import { writeResult } from "../../result/file.ts";
import { UserError } from "../../util/errors.ts";
import { requireInput } from "../inputs.ts";
import { reportResult } from "../results.ts";
import { createShardOptions } from "../session.ts";
import type { Step } from "../step.ts";

/** A failed build is written as a result, so that the gate can report it and can accept a broken base. */
export async function executeCommand(step: Step): Promise<void> {
  const { buildSecrets = "" } = step.inputs;
  const output = requireInput(step.inputs, "artifacts");
  const env = parseEnv(buildSecrets) as Record<string, string>;
  if (buildSecrets && Object.keys(env).length === 0)
    throw new UserError('Input "build-secrets": write one NAME=value a line.');
  // The runner drops a job output that holds a secret, and `built` is one of these two words.
  const secrets = Object.values(env).filter((value) => !["", "true", "false"].includes(value));
  for (const secret of secrets) core.setSecret(secret);
  const startedAt = new Date();
  try {
    const { baseKey } = await buildArtifacts({ ...(await createShardOptions(step)), output, env });
    core.setOutput("built", true);
    if (baseKey) core.setOutput("cache-key", baseKey);
  } catch (thrown) {
    step.signal.throwIfAborted();
    const result = createErrorResult(thrown, startedAt);
    await writeResult(step.resultPath, result);
    await reportResult(step, result);
    core.setOutput("built", false);
  }
}
