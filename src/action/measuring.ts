import * as core from "@actions/core";
import { run } from "../commands/run.ts";
import { catchAsErrorResult } from "../result/create-result.ts";
import { writeResult } from "../result/file.ts";
import type { Result } from "../result/result.ts";
import { getErrorMessage } from "../util/errors.ts";
import { hideToken } from "./hide-token.ts";
import { createComparisonOptions, createShardOptions } from "./session.ts";
import type { Step } from "./step.ts";

/** Measures the checkout against the event's base, and saves the result. */
export async function measureCheckout(step: Step): Promise<Result> {
  const { token, shard, baseArtifact, patchArtifact } = step.inputs;
  if (token) {
    await hideToken(token).catch((error) =>
      core.warning(
        `The token is in no workload's environment, but this system keeps it in /proc/${process.pid}/environ (${getErrorMessage(error)}). Measure in a step of its own, with token: "".`,
      ),
    );
  }
  const result = await catchAsErrorResult(async () => {
    const options = await (shard ? createShardOptions(step) : createComparisonOptions(step));
    return run({ ...options, shard, artifacts: { base: baseArtifact, patch: patchArtifact } });
  });
  await writeResult(step.resultPath, result);
  return result;
}
