import { setTimeout as sleep } from "node:timers/promises";
import type { GitHub } from "./client.ts";
import type { RunOrder } from "./context.ts";

/** An online runner starts its job in seconds. The rest of this timeout allows for delays at GitHub. */
export const PICKUP_TIMEOUT_MINUTES = 10;
const FIRST_POLL_MS = 1000;
/** The workflow's token has 1,000 requests an hour for the whole repository. */
const MAX_POLL_MS = 30_000;

export interface QueuedJobs {
  /** Labels whose job has been queued for too long. */
  readonly lost: readonly string[];
  /** Labels that no job has requested. The state of their runners is unknown. */
  readonly unseen: readonly string[];
}

/** Waits until the run's job for each runner label has left the queue, or is overdue. */
export async function watchQueue(
  { octokit, repository }: GitHub,
  run: RunOrder,
  labels: readonly string[],
  signal?: AbortSignal,
): Promise<QueuedJobs> {
  const began = Date.now();
  const isOverdue = (since: number): boolean => Date.now() - since > PICKUP_TIMEOUT_MINUTES * 60_000;
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(2 * pause, MAX_POLL_MS)) {
    const jobs = await octokit.paginate(octokit.rest.actions.listJobsForWorkflowRunAttempt, {
      ...repository,
      run_id: run.id,
      attempt_number: run.attempt,
      per_page: 100,
    });
    const waiting = labels.flatMap((label) => {
      const job = jobs.find((each) => each.labels.includes(label));
      const isTaken = job?.status === "in_progress" || job?.status === "completed";
      return isTaken ? [] : [{ label, job }];
    });
    if (waiting.every(({ job }) => isOverdue(job ? Date.parse(job.created_at) : began))) {
      return {
        lost: waiting.flatMap(({ label, job }) => (job ? label : [])),
        unseen: waiting.flatMap(({ label, job }) => (job ? [] : label)),
      };
    }
    await sleep(pause, undefined, { signal });
  }
}
