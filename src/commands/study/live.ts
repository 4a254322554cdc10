import { buildSides } from "../../experiment/build/builds.ts";
import { expandHarnesses, type Work } from "../../experiment/harnesses/expand.ts";
import { resolveScope } from "../../experiment/plan/shards.ts";
import { Session, type SessionOptions, type Sides } from "../../experiment/session.ts";
import { loadInventory } from "../../hosts/inventory.ts";
import type { Cost } from "../../result/cost.ts";
import { serializeResult } from "../../result/file.ts";
import { waitForAll } from "../../util/promises.ts";
import { createAdvice } from "./advice.ts";
import { type AnalysisOptions, analyzeStudy, chooseBaseline } from "./analysis.ts";
import type { ClusterProvider, WavePlan } from "./cluster-provider.ts";
import { sumCosts } from "./cluster-provider.ts";
import { ClusterSession } from "./cluster-session.ts";
import { type ClusterSpec, createClusterSpecs } from "./cluster-specs.ts";
import { collectSamples } from "./samples.ts";
import type { Study, StudyTrial } from "./study.ts";
import { TrialScheduler } from "./trial-scheduler.ts";
import { chooseVariants, groupBySharedHosts, type Variant } from "./variants.ts";

type MeasurementOptions = Pick<
  SessionOptions,
  | "cwd"
  | "config"
  | "tasks"
  | "tags"
  | "budget"
  | "seed"
  | "logs"
  | "inventory"
  | "secrets"
  | "signal"
  | "progress"
>;

export interface StudyOptions extends MeasurementOptions, AnalysisOptions {
  /** The number of trials on each cluster. Default: `study.trials` in the config. */
  readonly trials?: number;
  readonly clusters?: number;
  /** The names of the variants to measure. Default: all. */
  readonly variants?: readonly string[];
  /** Measures on new clusters from this provider, such as `(await loadEc2()).createClusterProvider(...)`. */
  readonly cloud?: ClusterProvider;
}

/** Measures one build of the work tree repeatedly. An exception or an abort gives an `error`, and the samples so far. */
export async function study(options: StudyOptions = {}): Promise<Study> {
  const live = new LiveStudy(options);
  const error = await live.session.runCatching("study", () => live.measure());
  const analysis = live.createStudy();
  // There is only one build, so the error names no side.
  const result = { ...analysis, error: error ? { ...error, side: undefined } : analysis.error };
  if (result.trials?.length) await live.session.saveToLogs("study.json", () => serializeResult(result));
  return result;
}

/**
 * Describes the cost of a study or, with `gateRuns`, of that many A/A runs. It launches no instance and runs
 * no user command.
 */
export async function quoteStudy(options: StudyOptions, gateRuns?: number): Promise<readonly string[]> {
  const { cloud, tasks, tags } = options;
  if (!cloud) return ["Only a study on EC2 has a cost."];
  const live = new LiveStudy(options);
  return live.session.run(async () => {
    if (!gateRuns) return (await live.planWaves(cloud, await live.resolve())).quote;
    const { config } = await live.session.resolve();
    const request = { tasks, tags, count: gateRuns, variants: [{ env: {} }], oneAtATime: true };
    return (await cloud.planWaves(config, request)).quote;
  });
}

class LiveStudy {
  readonly session: Session;
  private readonly options: StudyOptions;
  private readonly trials: StudyTrial[] = [];
  private readonly hosts: NonNullable<Study["hosts"]>[number][] = [];
  private readonly costs: Cost[] = [];
  private readonly prices = new Map<string | undefined, number>();
  private variants: readonly Variant[] = [];
  private baseline: string | undefined;
  private built: (Work & Pick<Sides, "config">) | undefined;

  constructor(options: StudyOptions) {
    this.options = options;
    this.session = new Session({ ...options, unchanged: true });
  }

  async resolve(): Promise<Sides> {
    const { variants, cloud, baseline } = this.options;
    const sides = await this.session.resolve();
    this.variants = chooseVariants(sides.config, {
      variants,
      onEc2: cloud !== undefined,
      root: sides.repository.root,
    });
    this.baseline = chooseBaseline(
      this.variants.flatMap(({ name }) => name ?? []),
      baseline,
    );
    return sides;
  }

  planWaves(cloud: ClusterProvider, { config }: Sides): Promise<WavePlan> {
    const { tasks, tags, clusters: count = config.study.clusters } = this.options;
    return cloud.planWaves(config, {
      tasks,
      tags,
      count,
      variants: this.variants,
    });
  }

  async measure(): Promise<void> {
    const { options } = this;
    const { cloud, signal } = options;
    const sides = await this.resolve();
    const scope = await resolveScope(sides, options);
    if (!cloud) {
      const specs = await this.loadClusterSpecs(sides, scope);
      return this.measureClusters(specs, sides, scope, () => this.build(sides, scope));
    }
    const { waves, quote, prices } = await this.planWaves(cloud, sides);
    for (const [variant, price] of prices) this.prices.set(variant, price);
    for (const line of quote) sides.step(line);
    // Build before launching, so that no instance is billed during the build.
    const scheduler = await this.build(sides, scope);
    for (const wave of waves) {
      const cost = await wave.run({ signal, onStep: sides.step }, (specs) =>
        this.measureClusters(specs, sides, scope, async () => scheduler),
      );
      if (cost) this.costs.push(cost);
    }
  }

  createStudy(): Study {
    const { options, built, trials, hosts, baseline, variants, costs, session } = this;
    const settings = built?.config.study;
    const samples = built
      ? collectSamples(
          trials,
          built.plan,
          variants.map(({ name }) => name),
        )
      : [];
    const configuredPrices = variants.flatMap(({ name, price }) => (price ? [[name, price] as const] : []));
    const needs = samples.length > 0 ? { ...settings?.needs, ...options.needs } : {};
    const analysis = analyzeStudy(samples, new Map([...this.prices, ...configuredPrices]), {
      goal: options.goal ?? settings?.goal,
      needs,
      baseline,
    });
    const isBaseline = ({ variant }: { variant?: string }): boolean => variant === baseline;
    return {
      ...analysis,
      subject: session.sides?.patch,
      advice:
        built &&
        createAdvice({
          ...built,
          trials: trials.filter(isBaseline),
          series: analysis.series.filter(isBaseline),
        }),
      notes: session.notes.map(({ message }) => message),
      trials,
      hosts,
      cost: costs.length > 0 ? sumCosts(costs) : undefined,
    };
  }

  private async loadClusterSpecs({ config, configs, note }: Sides, { tasks }: Work): Promise<ClusterSpec[]> {
    const {
      cwd = process.cwd(),
      inventory: defaultFile,
      clusters: count = config.study.clusters,
    } = this.options;
    const specs = groupBySharedHosts(this.variants).map(async (variants) => {
      const inventory = await loadInventory(variants[0].inventory ?? defaultFile, cwd);
      return createClusterSpecs({ inventory, variants, count, tasks, configs }, note);
    });
    return (await Promise.all(specs)).flat();
  }

  private async build(sides: Sides, scope: Work): Promise<TrialScheduler> {
    const { host, config, signal, step } = sides;
    await buildSides(sides, { side: "patch" });
    const work = await expandHarnesses(scope, { host, policy: config, signal, step, patchOnly: true });
    this.built = { ...work, config };
    const trialCount = this.options.trials ?? config.study.trials;
    return new TrialScheduler({ sides, work, trialCount, log: this.trials, redactor: this.session.redactor });
  }

  /** Calls `getScheduler`, which may build, only once every host is connected. Closes the clusters on return. */
  private async measureClusters(
    specs: readonly ClusterSpec[],
    sides: Sides,
    { tasks }: Work,
    getScheduler: () => Promise<TrialScheduler>,
  ): Promise<void> {
    const clusters = specs.map((spec) => new ClusterSession(spec, sides));
    await using resources = new AsyncDisposableStack();
    this.session.defer(() => waitForAll(clusters.map((cluster) => cluster.close())), resources);
    await waitForAll(clusters.map((cluster) => cluster.connect(tasks)));
    const scheduler = await getScheduler();
    for (const cluster of clusters) this.hosts.push(...(await cluster.deploy()));
    await scheduler.runTrials(clusters);
  }
}
