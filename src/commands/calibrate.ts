import { measureRounds } from "../experiment/scheduler/loop.ts";
import { Session, type SessionOptions } from "../experiment/session.ts";
import type { Round } from "../result/log.ts";
import type { Plan } from "../result/plan.ts";
import { type Calibration, createCalibrationPlan, proposeThresholds } from "../verdict/paired/calibration.ts";

export type CalibrateOptions = Omit<SessionOptions, "base" | "policy" | "unchanged">;

export interface CalibrationResult {
  readonly plan: Plan;
  readonly metrics: Calibration[];
}

/** Measures the work tree against a second build of itself, and finds the thresholds that its noise allows. */
export function calibrate(options: CalibrateOptions = {}): Promise<CalibrationResult> {
  const { signal, progress } = options;
  const session = new Session({ ...options, unchanged: true });
  return session.run(async () => {
    const { plan, runner } = await session.open();
    const rounds: Round[] = [];
    await measureRounds(createCalibrationPlan(plan), runner, rounds, {
      signal,
      onProgress: progress?.update,
    });
    return { plan, metrics: proposeThresholds(plan, rounds) };
  });
}
