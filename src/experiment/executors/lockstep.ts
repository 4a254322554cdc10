import { SIDES } from "../../result/verdicts.ts";
import type { MeasuredTrial } from "../trial/measure-trials.ts";
import type { Crosscheck } from "./crosscheck.ts";
import type { InterleavedMode } from "./interleaved.ts";

/** The largest log ratio between lockstep and serial rounds that is not a discrepancy. */
const TOLERANCE = { utilization: 0.02, time: 0.08 };
const ONE_CPU_UTILIZATION = { min: 0.9, max: 1.02 };
/** The resolution of a service's CPU time. */
const TICK_SECONDS = 0.01;
const SLICE_MS = { min: 2.5, max: 10 };
/** Noise cancels only over many slices, so a short command gets shorter ones. */
const SLICES_PER_TRIAL = 20;

/**
 * For commands that Noisegate times: each side is charged only for its own time slices.
 * `canPin` is false where the sides have services. `isSingleThreaded` is true where a probe has shown that.
 */
export function createLockstepMode(options: {
  canPin: boolean;
  isSingleThreaded?: boolean;
}): InterleavedMode {
  return {
    name: "lockstep",
    minSerialRounds: 5,
    getScheduling(crosscheck) {
      const sliceMs = (1000 * crosscheck.getMaxSerialSeconds()) / SLICES_PER_TRIAL;
      return {
        sliceMs: Math.min(SLICE_MS.max, Math.max(SLICE_MS.min, sliceMs)),
        keepsDutyCycle: false,
        isPinned: options.canPin && (options.isSingleThreaded ?? saturatesOneCpu(crosscheck)),
      };
    },
    correctTrials: (trials) => trials,
    findDiscrepancy,
  };
}

function findDiscrepancy(crosscheck: Crosscheck): string | undefined {
  for (const side of SIDES) {
    const minCpuSeconds = Math.min(...crosscheck.serial.map((round) => round[side].usage.cpuSeconds));
    const tolerance = TOLERANCE.utilization + TICK_SECONDS / minCpuSeconds;
    if (crosscheck.computeGaps((round) => computeUtilization(round[side])).every((gap) => gap > tolerance)) {
      return `the ${side} waits for an operation that continues while it is paused`;
    }
    if (crosscheck.computeGaps((round) => round[side].usage.seconds).every((gap) => gap < -TOLERANCE.time)) {
      return `the ${side} takes less time in time slices than alone, so part of it runs until a deadline`;
    }
  }
  return crosscheck.hasChangeGap(({ usage }) => usage.seconds)
    ? "serial rounds show a different change"
    : undefined;
}

/** A side that blocks is not pinned, since its CPU determines its wake-up latency. */
function saturatesOneCpu({ serial }: Crosscheck): boolean {
  return serial.flatMap(Object.values<MeasuredTrial>).every((measured) => {
    const utilization = computeUtilization(measured);
    const { min, max } = ONE_CPU_UTILIZATION;
    return measured.usage.maxThreadCount <= 1 && utilization >= min && utilization <= max;
  });
}

function computeUtilization({ usage }: MeasuredTrial): number {
  return usage.cpuSeconds / usage.seconds;
}
