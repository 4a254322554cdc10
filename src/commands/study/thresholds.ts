import type { Round } from "../../result/log.ts";
import type { Plan } from "../../result/plan.ts";
import { SIDES } from "../../result/verdicts.ts";
import { CRITICAL_Z, MIN_ROUNDS } from "../../stats/sequential.ts";
import { convertZToT } from "../../stats/student.ts";
import { computeMean } from "../../stats/summary.ts";
import { type Calibration, proposeThresholds } from "../../verdict/paired/calibration.ts";
import { THRESHOLDS } from "../../verdict/paired/needs.ts";
import { toLogThreshold } from "../../verdict/rules.ts";
import type { StudyTrial } from "./study.ts";

export interface Resolution extends Pick<Calibration, "task" | "name" | "noise" | "threshold"> {
  /**
   * The smallest threshold that the budget resolves. Absent if there is none, or too few trials to estimate
   * it.
   */
  readonly minThreshold?: number;
}

/**
 * Estimates the smallest resolvable threshold of each gating metric. A calibration proposes only thresholds
 * that its own rounds would pass, and a study has far fewer rounds than a budget allows. Only its noise
 * estimate is therefore used, with a t correction for the small sample.
 */
export function computeResolutions(plan: Plan, trials: readonly StudyTrial[]): Resolution[] {
  const byTask = Map.groupBy(trials, ({ task }) => task);
  return proposeThresholds(plan, pairTrialsAsRounds(trials)).map(
    ({ task, name, noise, threshold, rounds }) => {
      const roundSeconds = SIDES.length * computeMean((byTask.get(task) ?? []).map(({ seconds }) => seconds));
      const roundCount = Math.floor(plan.budgetSeconds / plan.tasks.length / roundSeconds);
      if (noise === undefined || roundCount < MIN_ROUNDS) return { task, name, noise, threshold };
      const minLogThreshold =
        ((convertZToT(CRITICAL_Z, roundCount - 1) + convertZToT(CRITICAL_Z, rounds - 1)) * noise) /
        Math.sqrt(roundCount);
      const candidates = [threshold, ...THRESHOLDS].sort((a, b) => a - b);
      return {
        task,
        name,
        noise,
        threshold,
        minThreshold: candidates.find((candidate) => toLogThreshold(candidate) >= minLogThreshold),
      };
    },
  );
}

/** Pairs consecutive trials on one cluster as the two sides of a round. */
function pairTrialsAsRounds(trials: readonly StudyTrial[]): Round[] {
  return [...Map.groupBy(trials, ({ task, cluster }) => `${cluster}\n${task}`).values()].flatMap((group) =>
    Array.from({ length: Math.floor(group.length / 2) }, (_, index) => ({
      task: group[0].task,
      kind: "measure" as const,
      mode: "serial" as const,
      trials: SIDES.map((side, offset) => ({ ...(group[2 * index + offset] as StudyTrial), side })),
    })),
  );
}
