import { type Difference, PROFILE_LIMITS, type ProfiledFunction } from "../../result/profile.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import {
  type AmountPair,
  computeSideMeans,
  estimateDifference,
  normalizePairs,
  testFunction,
} from "../../stats/profile-difference.ts";
import { computeSum } from "../../stats/summary.ts";
import { getOrInsert } from "../../util/maps.ts";
import type { LocatedSample, TargetLocation } from "./located-stacks.ts";
import type { LocatedFrame } from "./source-locator.ts";

/** A function with less than this fraction of the CPU time is not tested, and a smaller change is not reported. */
const MIN_TIME_FRACTION = 0.01;
/** A change of this fraction of a function's own time may come from its alignment. */
const MIN_RELATIVE_CHANGE = 0.03;
/** A new function is named if its time is this multiple of its caller's added time. With more, it replaced other code. */
const NEW_FUNCTION_RATIO = { min: 0.5, max: 1.5 };
/** A changed function is charged for its unchanged callees, to this depth. */
const MAX_CHARGED_DEPTH = 3;
const SCORE_WEIGHTS = { changed: 1, unchanged: 0.5, library: 0.25 };
/** Functions that score under this fraction of the first are side effects, such as those of a colder cache. */
const MIN_SCORE_FRACTION = 0.1;
/** The smallest sample is taken for the sampling period, but some profilers merge equal stacks into one sample. */
const MAX_RESOLUTION_FRACTION = 0.02;
/** The reported intervals are two-sided at 95%. */
const INTERVAL_ALPHA = 0.025;

/** `seconds` is per unit of work. */
export interface WeightedSample extends LocatedSample {
  readonly pairIndex: number;
  readonly side: Side;
  readonly location: TargetLocation;
}

export interface AttributionOptions {
  readonly pairCount: number;
  readonly direction: 1 | -1;
  /** The probability of naming any function if none changed. */
  readonly alpha: number;
}

export interface Attribution {
  readonly functions: ProfiledFunction[];
  /** The first function's change, as a fraction of the base's time in the code that it was compared with. */
  readonly explainedFraction: number;
  /** The machine's speed in each pair, as the first function's test measured it. */
  readonly speedRatios: readonly number[];
}

type Times = { base: number; patch: number }[];

/** One function of the load or of one service, summed over the nodes. */
interface FunctionTimes {
  /** From the patch, if the function ran there. */
  frame: LocatedFrame;
  readonly service: string | undefined;
  readonly self: Times;
  readonly total: Times;
  /** What is tested: `self`, plus the callees that the function is responsible for. */
  readonly charged: Times;
  /** The time of all functions that it is compared with. */
  readonly groupTotal: Times;
  /** The functions that only one side has, and whose time is charged to this one. */
  readonly oneSidedCallees: Set<FunctionTimes>;
  readonly addedByNode: Map<string | undefined, number>;
  readonly patchSecondsByLine: Map<number, number>;
}

/** Returns the functions whose time changed significantly in `direction`, likeliest cause first. */
export function attributeChange(
  samples: readonly WeightedSample[],
  options: AttributionOptions,
): Attribution {
  const { pairCount, direction, alpha } = options;
  const meanSeconds = computeSum(samples.map(({ seconds }) => seconds)) / (2 * pairCount);
  const resolution = samples.reduce(
    (min, { seconds }) => Math.min(min, seconds),
    MAX_RESOLUTION_FRACTION * meanSeconds,
  );
  const candidates = sumFunctionTimes(samples, pairCount).filter(({ charged }) => {
    const { base, patch } = computeSideMeans(charged);
    return (base + patch) / 2 >= MIN_TIME_FRACTION * meanSeconds;
  });
  // A weighted Bonferroni correction: the few functions that the patch changed get more of alpha.
  const getWeight = (entry: FunctionTimes): number => SCORE_WEIGHTS[getKind(entry)];
  const totalWeight = computeSum(candidates.map(getWeight));
  const findings = candidates
    .flatMap((entry) => {
      const { charged: times, groupTotal: totals } = entry;
      const change = testFunction({
        times,
        totals,
        direction,
        resolution,
        alpha: (alpha * getWeight(entry)) / totalWeight,
      });
      if (!change) return [];
      const added = direction * change.added.estimate;
      const minAdded = Math.max(
        MIN_TIME_FRACTION * meanSeconds,
        MIN_RELATIVE_CHANGE * computeSideMeans(times).base,
      );
      return added < minAdded
        ? []
        : { entry, seconds: added, score: added * getWeight(entry), speedRatios: change.speedRatios };
    })
    .sort((a, b) => b.score - a.score);
  const [first] = findings;
  if (!first) return { functions: [], explainedFraction: 0, speedRatios: [] };
  const functions = findings
    .filter(({ score }) => score >= MIN_SCORE_FRACTION * first.score)
    .flatMap(({ entry, seconds, speedRatios }) => {
      const describe = (one: FunctionTimes): ProfiledFunction =>
        describeFunction(one, speedRatios, direction, resolution);
      const callees = Array.from(entry.oneSidedCallees, describe).filter(({ self: { added } }) => {
        const ratio = (direction * added.estimate) / seconds;
        return (
          ratio >= NEW_FUNCTION_RATIO.min && ratio <= NEW_FUNCTION_RATIO.max && added.low * added.high > 0
        );
      });
      // With a callee on each side, one may be the other under a new name.
      const isReplacement =
        new Set(Array.from(entry.oneSidedCallees, ({ total }) => computeSideMeans(total).base === 0)).size >
        1;
      return isReplacement ? [describe(entry)] : [...callees, describe(entry)];
    });
  const unique = new Map(functions.map((entry) => [`${entry.service}\0${entry.file}\0${entry.name}`, entry]));
  return {
    functions: [...unique.values()].slice(0, PROFILE_LIMITS.functions),
    explainedFraction: first.seconds / computeSideMeans(first.entry.groupTotal).base,
    speedRatios: first.speedRatios,
  };
}

function getKind({ frame }: FunctionTimes): keyof typeof SCORE_WEIGHTS {
  if (!frame.inRepository) return "library";
  return frame.changedLines.length > 0 ? "changed" : "unchanged";
}

/**
 * The time of runtimes, allocators and libraries belongs to the innermost function of the repository. A function that
 * only one side has (new, renamed, extracted or inlined) has nothing to be compared with, so it is charged to its caller.
 */
function sumFunctionTimes(samples: readonly WeightedSample[], pairCount: number): FunctionTimes[] {
  const createTimes = (): Times => Array.from({ length: pairCount }, () => ({ base: 0, patch: 0 }));
  const groupTotals = new Map<string, Times>();
  const entries = new Map<string, FunctionTimes>();
  const getEntry = (frame: LocatedFrame, service: string | undefined): FunctionTimes =>
    getOrInsert(entries, `${service}\0${frame.key}`, () => ({
      frame,
      service,
      self: createTimes(),
      total: createTimes(),
      charged: createTimes(),
      groupTotal: getOrInsert(groupTotals, `${service}\0${frame.inRepository}`, createTimes),
      oneSidedCallees: new Set(),
      addedByNode: new Map(),
      patchSecondsByLine: new Map(),
    }));
  const addTime = (times: Times, { pairIndex, side, seconds }: WeightedSample): void => {
    (times[pairIndex] as Times[number])[side] += seconds;
  };

  const stacks = samples.map((sample) => {
    const ownFrames = sample.frames.filter(({ inRepository }) => inRepository);
    const frames = ownFrames.length > 0 ? ownFrames : sample.frames;
    const stack = frames.map((frame) => {
      const entry = getEntry(frame, sample.location.service);
      if (sample.side !== "patch") return entry;
      if (frame.changedLines.length >= entry.frame.changedLines.length) entry.frame = frame;
      if (frame.line !== undefined) addToKey(entry.patchSecondsByLine, frame.line, sample.seconds);
      return entry;
    });
    for (const entry of new Set(stack)) addTime(entry.total, sample);
    return stack;
  });
  const oneSided = new Set(entries.values().filter(isOneSided));
  for (const [index, stack] of stacks.entries()) {
    const [sample, leaf] = [samples[index] as WeightedSample, stack.at(-1)];
    if (!leaf) continue;
    const callers = stack.filter((entry) => !oneSided.has(entry)).slice(-MAX_CHARGED_DEPTH);
    const owner = callers.at(-1) ?? leaf;
    if (owner !== leaf) owner.oneSidedCallees.add(leaf);
    addTime(leaf.self, sample);
    addTime(leaf.groupTotal, sample);
    const changedCaller = callers.findLast((entry) => getKind(entry) === "changed") ?? owner;
    for (const entry of new Set([owner, changedCaller])) addTime(entry.charged, sample);
    for (const entry of new Set([leaf, owner, changedCaller]))
      addToKey(
        entry.addedByNode,
        sample.location.node,
        sample.side === "patch" ? sample.seconds : -sample.seconds,
      );
  }
  return [...entries.values()];
}

function isOneSided({ total }: FunctionTimes): boolean {
  const means = computeSideMeans(total);
  return SIDES.some((side) => means[side] === 0);
}

function addToKey<Key>(sums: Map<Key, number>, key: Key, amount: number): void {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

function describeFunction(
  entry: FunctionTimes,
  speedRatios: readonly number[],
  direction: number,
  resolution: number,
): ProfiledFunction {
  const { frame, service, addedByNode, patchSecondsByLine } = entry;
  const sortLines = (lines: Iterable<number>): number[] =>
    [...lines].sort((a, b) => (patchSecondsByLine.get(b) ?? 0) - (patchSecondsByLine.get(a) ?? 0));
  const [node] = [...addedByNode].sort(([, a], [, b]) => direction * (b - a))[0] ?? [];
  const describeTimes = (times: Times): Difference =>
    describeDifference(normalizePairs(times, speedRatios), resolution);
  return {
    name: frame.name.slice(0, PROFILE_LIMITS.textLength),
    file: frame.file.slice(0, PROFILE_LIMITS.textLength),
    line: frame.startLine ?? sortLines(patchSecondsByLine.keys())[0],
    service,
    node,
    inRepository: frame.inRepository,
    changed: frame.changedLines.length > 0,
    changedLine: sortLines(frame.changedLines)[0],
    self: describeTimes(entry.self),
    total: describeTimes(entry.total),
  };
}

export function describeDifference(pairs: readonly AmountPair[], resolution: number): Difference {
  const { base, patch } = computeSideMeans(pairs);
  return {
    base: Math.max(0, base),
    patch: Math.max(0, patch),
    added: estimateDifference(pairs, INTERVAL_ALPHA, resolution),
  };
}
