import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import type { Work } from "../../experiment/harnesses/expand.ts";
import type { Sides } from "../../experiment/session.ts";
import { createSampleReader, type SampleReader } from "../../experiment/trial/readings.ts";
import type { PlannedTask } from "../../result/plan.ts";
import type { Redactor } from "../../result/redact.ts";
import { createRandom, type Random } from "../../stats/random.ts";
import { formatCount } from "../../util/format.ts";
import { waitForAll } from "../../util/promises.ts";
import type { ClusterSession } from "./cluster-session.ts";
import type { StudyTrial } from "./study.ts";

export interface TrialSchedulerOptions {
  readonly sides: Sides;
  readonly work: Work;
  /** For each task, variant and cluster, excluding warm-up. */
  readonly trialCount: number;
  /** Receives each trial as it ends, as does the journal, so that an error loses none. */
  readonly log: StudyTrial[];
  readonly redactor: Redactor;
}

/** Decides the order of a study's trials, and records them. */
export class TrialScheduler {
  private readonly options: TrialSchedulerOptions;
  private readonly random: Random;
  /** One for each task, so that a metric has the same unit on every cluster. */
  private readonly readers: SampleReader[];
  private readonly startedAt = performance.now();

  constructor(options: TrialSchedulerOptions) {
    const { sides, work } = options;
    this.options = options;
    this.random = createRandom(work.plan.seed);
    this.readers = work.tasks.map((task, index) =>
      createSampleReader(task, (work.plan.tasks[index] as PlannedTask).rules, (message) =>
        sides.note(message, "metric-left-out"),
      ),
    );
  }

  /** Every cluster and variant runs its nth trial before any runs the next, so that a disturbance affects all alike. */
  async runTrials(clusters: readonly ClusterSession[]): Promise<void> {
    const { sides, work, trialCount } = this.options;
    const repeatCount = Math.max(...clusters.map(({ spec }) => spec.repeats));
    const getElapsedSeconds = (): number => (performance.now() - this.startedAt) / 1000;
    for (const [taskIndex, task] of work.tasks.entries()) {
      const readSamples = this.readers[taskIndex] as SampleReader;
      await this.forEachCluster(clusters, (cluster) => cluster.beginTask(task));
      for (let repeatIndex = 0; repeatIndex < repeatCount; repeatIndex++) {
        const active = clusters.filter(({ spec }) => repeatIndex < spec.repeats);
        const location =
          repeatCount > 1
            ? `in repeat ${repeatIndex + 1} of ${repeatCount}`
            : `on ${formatCount(active.length, "cluster")}`;
        sides.step(`${task.name}: ${formatCount(trialCount, "trial")} ${location}`);
        for (let trialIndex = repeatIndex === 0 ? -task.warmup : 0; trialIndex < trialCount; trialIndex++) {
          const kind = trialIndex < 0 ? "warmup" : "measure";
          await this.forEachCluster(active, async (cluster) => {
            for (const variant of this.shuffle(cluster.spec.variants)) {
              sides.signal?.throwIfAborted();
              await this.recordTrial(
                await cluster.runTrial({ task, variant, repeatIndex, kind, readSamples, getElapsedSeconds }),
              );
            }
          });
        }
      }
    }
  }

  /** Concurrently if no two clusters share a host, and otherwise serially, in random order. */
  private async forEachCluster(
    clusters: readonly ClusterSession[],
    action: (cluster: ClusterSession) => Promise<void>,
  ): Promise<void> {
    const hosts = clusters.flatMap(({ spec: { inventory } }) =>
      [inventory?.driver, ...(inventory?.nodes ?? [])].map(
        (node) => node && `${node.address} ${node.port ?? 22}`,
      ),
    );
    if (new Set(hosts).size === hosts.length) await waitForAll(clusters.map(action));
    else for (const cluster of this.shuffle(clusters)) await action(cluster);
  }

  private shuffle<Item>(items: readonly Item[]): Item[] {
    return items
      .map((item) => ({ item, sortKey: this.random() }))
      .sort((a, b) => a.sortKey - b.sortKey)
      .map(({ item }) => item);
  }

  private recordTrial(measured: StudyTrial): Promise<void> {
    const { sides, log, redactor } = this.options;
    const trial = redactor.redactTrial(measured);
    log.push(trial);
    return appendFile(join(sides.host.logs, "trials.jsonl"), `${JSON.stringify(trial)}\n`);
  }
}
