import { statSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SETTING_NAMES } from "../config/tuning-options.ts";
import type { Fingerprint } from "../result/fingerprint.ts";
import { detectTwoSpeeds, type TwoSpeeds } from "../stats/bimodality.ts";
import { computeMedian } from "../stats/summary.ts";
import { UserError } from "../util/errors.ts";
import { formatPercent } from "../util/format.ts";
import type { CanaryMeasurement } from "./canaries/canary.ts";
import { createLoadMeter } from "./canaries/load.ts";
import { openCanaries } from "./canaries/suite.ts";
import { readFingerprint } from "./fingerprint.ts";
import { checkPerfAccess, type PerfAccess } from "./perf-access.ts";
import { createSystemFiles } from "./system-files.ts";
import { readJournal } from "./tuning/journal.ts";
import { TUNING_SETTINGS } from "./tuning/settings/index.ts";
import { readSettingStatus, type SettingStatus } from "./tuning/state.ts";

/** A range grows with the sample count, so the observation is always split into this many intervals. */
const INTERVAL_COUNT = 5;
const PAUSE_MS = 100;
const CPU_CANARY = "CPU loop";
const NOISY_RANGE = 0.1;
const MAX_PERCENT: Readonly<Record<string, number>> = { "steal time": 1, "other load": 5 };

export interface CanaryNoise {
  name: string;
  unit: string;
  median: number;
  /**
   * `(max - min) / median` over the intervals. Null for a percentage of CPU time, where only the level
   * matters.
   */
  range: number | null;
  /** Set on the CPU canary if the host alternates between two speeds, which the intervals' medians can hide. */
  twoSpeeds?: TwoSpeeds;
}

export interface HostDiagnosis {
  fingerprint: Fingerprint;
  knobs: SettingStatus[];
  canaries: CanaryNoise[];
  /** Whether perf can profile Rust, C and C++ code. */
  nativeProfiling: PerfAccess;
  /** Recommendations, most useful first. */
  advice: string[];
}

export async function diagnoseHost(options: {
  root: string;
  directory: string;
  seconds: number;
}): Promise<HostDiagnosis> {
  const directory = resolve(options.directory);
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError(
      `${options.directory} is not a directory. Name one on the disk that your workloads use.`,
    );
  }
  const files = createSystemFiles(options.root);
  const journal = readJournal(files);
  const settings = SETTING_NAMES.map((name) => readSettingStatus(files, name, journal));
  const { parts, notes } = await observeCanaries(directory, options.seconds);
  const canaries = computeCanaryNoise(parts);
  const nativeProfiling = await checkPerfAccess(files);
  const profilingAdvice =
    nativeProfiling.state === "ready" ? [] : [`Native code cannot be profiled: ${nativeProfiling.reason}`];
  return {
    fingerprint: readFingerprint(options.root),
    knobs: settings,
    canaries,
    nativeProfiling,
    advice: [...createTuningAdvice(settings, canaries), ...profilingAdvice, ...notes],
  };
}

/** Sleeps between passes, as a run does, so that the CPUs enter idle states and lower their frequency. */
async function observeCanaries(
  directory: string,
  seconds: number,
): Promise<{ parts: CanaryMeasurement[][]; notes: readonly string[] }> {
  const suite = await openCanaries({ directory });
  const load = createLoadMeter();
  const parts: CanaryMeasurement[][] = [];
  try {
    while (parts.length < INTERVAL_COUNT) {
      const end = performance.now() + (seconds * 1000) / INTERVAL_COUNT;
      const readings: CanaryMeasurement[] = [];
      do {
        readings.push(...(await suite.run(Number.POSITIVE_INFINITY)));
        load.begin();
        await sleep(PAUSE_MS);
        readings.push(...load.end(0));
      } while (performance.now() < end);
      parts.push(readings);
    }
  } finally {
    await suite.close();
  }
  return { parts, notes: suite.notes };
}

export function computeCanaryNoise(parts: readonly CanaryMeasurement[][]): CanaryNoise[] {
  const units = new Map(parts.flat().map(({ name, unit }) => [name, unit]));
  return [...units].map(([name, unit]) => {
    const valuesByPart = parts.map((part) =>
      part.filter((reading) => reading.name === name).map(({ value }) => value),
    );
    const medians = valuesByPart.filter((values) => values.length > 0).map(computeMedian);
    const centre = computeMedian(medians);
    const range = unit === "%" ? null : (Math.max(...medians) - Math.min(...medians)) / centre;
    const twoSpeeds = name === CPU_CANARY ? detectTwoSpeeds(valuesByPart.flat()) : undefined;
    return { name, unit, median: centre, range, ...(twoSpeeds && { twoSpeeds }) };
  });
}

export function createTuningAdvice(
  settings: readonly SettingStatus[],
  canaries: readonly CanaryNoise[],
): string[] {
  const advice: string[] = [];
  for (const { name, median: percent } of canaries) {
    if (percent <= (MAX_PERCENT[name] ?? Number.POSITIVE_INFINITY)) continue;
    const percentage = formatPercent(percent / 100);
    advice.push(
      name === "steal time"
        ? `The hypervisor takes ${percentage} of the CPU time. Use an instance type that is not burstable, or dedicated tenancy.`
        : `Other processes use ${percentage} of the CPU time. Stop them, or give Noisegate a machine of its own.`,
    );
  }
  for (const { twoSpeeds } of canaries) {
    if (!twoSpeeds) continue;
    const [slowdown, slowFraction] = [twoSpeeds.slowdown, twoSpeeds.slowFraction].map((fraction) =>
      formatPercent(Number(fraction.toPrecision(2))),
    );
    advice.push(
      `The CPU alternates between two speeds: ${slowFraction} of the readings are ${slowdown} slower. The usual causes are a busy sibling hyperthread and frequency scaling. Keep \`mode: auto\`, whose interleaved rounds cancel it, or use a dedicated, tuned machine.`,
    );
  }
  const noisy = canaries.filter(({ range }) => range !== null && range > NOISY_RANGE).map(({ name }) => name);
  if (noisy.length > 0) {
    advice.push(
      `These vary by more than ${formatPercent(NOISY_RANGE)}: ${noisy.join(", ")}. Tasks that depend on them need more rounds, and therefore a larger budget.`,
    );
  }
  if (noisy.some((name) => name.startsWith("disk"))) {
    advice.push(
      "Keep data on a volume with provisioned IOPS, which is steadier than a local or burstable disk.",
    );
  }
  for (const { name, state, reason } of settings) {
    if (state === "off")
      advice.push(`With \`sudo noisegate tune --only ${name}\`, ${TUNING_SETTINGS[name].benefit}.`);
    if (state === "failed") advice.push(`Fix ${name}, then tune again: ${reason}.`);
    if (state === "pending-reboot") advice.push(`Reboot, then tune again: ${reason}.`);
  }
  return advice;
}
