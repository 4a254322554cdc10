import type { Context } from "../../github/context.ts";
import { catchAsErrorResult } from "../../result/create-result.ts";
import { readResult } from "../../result/file.ts";
import { selectRegressionProfiles } from "../../result/profile-selection.ts";
import type { Result } from "../../result/result.ts";
import { UserError } from "../../util/errors.ts";
import { abbreviateCommit } from "../../util/format.ts";
import { publishResult } from "../publishing.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  const { earlierRun } = step.inputs;
  const result = await catchAsErrorResult(async () => {
    const read = await readResult(step.resultPath);
    if (!earlierRun) return requireCurrentCommit(read, step.context);
    // That run was of the same head, though GitHub may since have made another merge commit for it.
    return { ...read, notes: [...read.notes, `This commit was measured in run ${earlierRun}.`] };
  });
  const profiles = selectRegressionProfiles(result.profiles, result.metrics);
  await publishResult(step, { ...result, profiles, cost: step.inputs.cost ?? result.cost });
}

/** Throws if `result` is of another commit, such as a file left by an earlier run. */
function requireCurrentCommit(result: Result, { payload, sha, commit }: Context): Result {
  const measured = result.sides?.patch.commit;
  // A `workflow_run` payload lacks the merge commit. There, the download by run id binds the result to its
  // commit.
  if (measured === undefined || measured === sha || measured === commit || payload.workflow_run)
    return result;
  throw new UserError(
    `The result is of commit ${abbreviateCommit(measured)}, and this run is for ${abbreviateCommit(commit)}. Measure again.`,
  );
}
