import { gate } from "../../commands/shards/gate.ts";
import { runGit } from "../../git/git.ts";
import { catchAsErrorResult } from "../../result/create-result.ts";
import { writeResult } from "../../result/file.ts";
import { requireInput } from "../inputs.ts";
import { publishResult } from "../publishing.ts";
import { createShardOptions } from "../session.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  const { inputs, context, cwd } = step;
  const results = [requireInput(inputs, "results")];
  const judged = await catchAsErrorResult(async () =>
    gate({ ...(await createShardOptions(step)), results, jobFailures: findJobFailures(inputs.jobs) }),
  );
  const result = { ...judged, cost: inputs.cost };
  await writeResult(step.resultPath, result);
  // A manually dispatched run reports on the requested ref, not on the branch whose workflow runs.
  const commit =
    context.event === "workflow_dispatch" ? await runGit(["rev-parse", "HEAD"], { cwd }) : context.commit;
  await publishResult({ ...step, context: { ...context, commit } }, result);
}

/** GitHub runs the gate after the jobs that it needs have failed, so it must fail for them. Each is `name=result`. */
export function findJobFailures(jobs: readonly string[]): string[] {
  return jobs.flatMap((job) => {
    const [name, result] = job.split("=");
    if (result === "success" || result === "skipped") return [];
    if (name === "runner-access" && result === "failure")
      return "A workflow of another owner cannot use your self-hosted runners or EC2 drivers. Run `noisegate update-workflows` in your repository, and commit the result.";
    return result === "cancelled"
      ? `The job "${name}" was cancelled. Re-run all jobs.`
      : `The job "${name}" failed. Its log says why; then re-run all jobs.`;
  });
}
