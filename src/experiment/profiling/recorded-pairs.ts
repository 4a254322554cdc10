import type { Metric } from "../../result/metric.ts";
import { PROFILE_LIMITS, type Profile, type ProfileTarget } from "../../result/profile.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import type { Attribution, WeightedSample } from "./attribution.ts";
import { buildCallTree } from "./call-tree.ts";
import { attributeChangeToLibraries } from "./library-attribution.ts";
import type { StackLocator } from "./located-stacks.ts";
import type { Pair, ProbedOutcome } from "./pair-runner.ts";
import type { TrialUsage } from "./resources.ts";
import type { RecordedStacks, ResourceTotals } from "./trial-probes.ts";
import { countWork } from "./work.ts";

export const MIN_STACK_PAIRS = 3;

/** One task's profiled pairs, and their analysis per unit of work. */
export class RecordedPairs {
  readonly stackPairs: Pair<RecordedStacks>[] = [];
  readonly resourcePairs: Pair<ResourceTotals>[] = [];
  /** 1 if the metric got worse, and -1 if it got better. */
  readonly direction: 1 | -1;
  private readonly subject: { readonly task: MeasuredTask; readonly metric: Metric };
  private readonly locator: StackLocator;

  constructor(subject: RecordedPairs["subject"], locator: StackLocator) {
    const { change, better } = subject.metric;
    this.direction = (change.estimate ?? 0) * (better === "lower" ? 1 : -1) < 0 ? -1 : 1;
    this.subject = subject;
    this.locator = locator;
  }

  getWorkUnit(): Profile["unit"] {
    return this.countWork(this.stackPairs.length > 0 ? this.stackPairs : this.resourcePairs).unit;
  }

  private countWork(pairs: readonly Pair<RecordedStacks | ResourceTotals>[]): ReturnType<typeof countWork> {
    const addCount = (trial: ProbedOutcome<RecordedStacks | ResourceTotals>): typeof trial =>
      "recordings" in trial.findings
        ? { ...trial, iterationCount: trial.findings.iterationCount ?? trial.iterationCount }
        : trial;
    const { metric, task } = this.subject;
    return countWork(
      pairs.map(({ base, patch }) => ({ base: addCount(base), patch: addCount(patch) })),
      metric,
      task.benchmark !== undefined,
    );
  }

  async weighSamples(): Promise<WeightedSample[]> {
    const { counts } = this.countWork(this.stackPairs);
    const listRecordings = (pair: Pair<RecordedStacks>): RecordedStacks["recordings"] =>
      SIDES.flatMap((side) => pair[side].findings.recordings);
    const located = await this.locator.locateSamples(this.stackPairs.flatMap(listRecordings));
    return this.stackPairs.flatMap((pair, pairIndex) =>
      listRecordings(pair).flatMap((recording) => {
        const { side, location } = recording;
        const workCount = counts[pairIndex]?.[side] ?? 1;
        return (located.get(recording) ?? []).map(({ frames, seconds }) => ({
          frames,
          seconds: seconds / workCount,
          pairIndex,
          side,
          location,
        }));
      }),
    );
  }

  attribute(samples: readonly WeightedSample[], alpha: number): Attribution {
    const pairCount = this.stackPairs.length;
    return attributeChangeToLibraries(pairCount < MIN_STACK_PAIRS ? [] : samples, {
      pairCount,
      direction: this.direction,
      alpha,
    });
  }

  listUsages(isInterleaved: boolean): Record<Side, TrialUsage>[] {
    const { counts } = this.countWork(this.resourcePairs);
    return this.resourcePairs.map((pair, index) => {
      const getUsage = (side: Side): TrialUsage => {
        const { findings, seconds, clockSeconds, samples } = pair[side];
        // A pause is a context switch.
        const { "context-switches": _, ...unaffectedByPauses } = findings;
        const totals = {
          ...(isInterleaved || clockSeconds > seconds ? unaffectedByPauses : findings),
          wall: seconds,
        };
        const perUnit = Object.entries(totals).map(([name, amount]) => [
          name,
          amount / (counts[index]?.[side] ?? 1),
        ]);
        const findValue = (unit: string): number | undefined =>
          this.subject.task.benchmark && samples.find((sample) => sample.unit === unit)?.value;
        return {
          ...Object.fromEntries(perUnit),
          allocations: findValue("allocs/op"),
          allocated: findValue("B/op"),
        };
      };
      return { base: getUsage("base"), patch: getUsage("patch") };
    });
  }

  buildTargets(samples: readonly WeightedSample[], speedRatios: readonly number[]): ProfileTarget[] {
    const getKey = ({ location }: Pick<WeightedSample, "location">): string =>
      `${location.service}\0${location.node}`;
    const recordings = Map.groupBy(
      this.stackPairs.flatMap(({ patch }) => patch.findings.recordings),
      getKey,
    );
    return [...Map.groupBy(samples, getKey)]
      .sort(([, a], [, b]) => b.length - a.length)
      .slice(0, PROFILE_LIMITS.targets)
      .map(([key, group]) => ({
        ...group[0]?.location,
        profilers: [...new Set(recordings.get(key)?.flatMap(({ profilers }) => profilers))],
        ...buildCallTree(group, this.stackPairs.length, speedRatios),
      }));
  }
}
