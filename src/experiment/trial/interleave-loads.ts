import type { JobOutcome } from "../../agent/job.ts";
import type {
  LockstepError,
  LockstepRequest,
  LockstepSchedule,
} from "../../agent/platform/linux/lockstep.ts";
import { UserError } from "../../util/errors.ts";
import { waitForAll } from "../../util/promises.ts";
import { type PreparedCommand, requireSuccess } from "./command.ts";
import type { TrialRun } from "./trial.ts";

const SCHEDULER_ERRORS: Record<LockstepError, string> = {
  timeout: "one side waited for the other, which was paused",
  unpausable: "one of its processes runs as another user and cannot be paused",
};

export type Slicing = Omit<LockstepRequest, "jobs" | "timeoutSeconds">;

/**
 * Runs the loads of `runs`, which are on one host, alternately: in time slices, or in turns if they were prepared with
 * `takesTurns`. Turns leave the loads' clocks undilated, and have no `schedule`.
 */
export async function interleaveLoads(
  runs: readonly TrialRun[],
  slicing: Slicing,
  timeoutSeconds: number,
): Promise<{ outcomesByRun: JobOutcome[][]; schedule: LockstepSchedule | undefined }> {
  const loads = runs.flatMap((run) => run.loads);
  const { agent } = (loads[0] as PreparedCommand).host;
  const jobs = loads.map(({ job }) => job);
  const schedule = runs.some(({ load }) => load.takesTurns)
    ? (await agent.runInTurns(jobs, loads.length * timeoutSeconds))
      ? undefined
      : "timeout"
    : await agent.runLockstep({ jobs, timeoutSeconds, ...slicing });
  if (typeof schedule === "string") throw new UserError(SCHEDULER_ERRORS[schedule]);
  const outcomesByRun = await waitForAll(
    loads.map(async (load, index) => [
      { ...(await requireSuccess(load, await agent.getOutcome(load.job))), ...schedule?.jobs[index] },
    ]),
  );
  return { outcomesByRun, schedule };
}
