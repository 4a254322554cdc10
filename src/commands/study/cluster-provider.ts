import type { Config } from "../../config/schema.ts";
import type { Selection } from "../../config/tasks.ts";
import type { Cost } from "../../result/cost.ts";
import type { Result } from "../../result/result.ts";
import type { RunOptions } from "../run.ts";
import type { ClusterSpec } from "./cluster-specs.ts";
import type { Variant } from "./variants.ts";

/** Launches temporary clusters for a study. `createClusterProvider` in ec2/ implements it. */
export interface ClusterProvider {
  /** Validates and prices every cluster without launching any. */
  planWaves(config: Config, request: WaveRequest): Promise<WavePlan>;
  /** Runs the gate once on a new cluster. */
  runGate(options: RunOptions): Promise<Result>;
}

export interface WaveRequest extends Selection {
  readonly variants: readonly Variant[];
  /** The number of clusters for each variant. */
  readonly count: number;
  /** Limits each wave to one cluster. */
  readonly oneAtATime?: boolean;
}

export interface WavePlan {
  readonly waves: readonly Wave[];
  /** The estimated cost, as sentences. */
  readonly quote: readonly string[];
  /** The hourly price of one cluster, by variant name. */
  readonly prices: ReadonlyMap<string | undefined, number>;
}

/** Clusters that run at the same time, within the node limit. */
export interface Wave {
  /** Launches the clusters, terminates them whether `measure` resolves or rejects, and returns their cost. */
  run(
    options: { readonly signal?: AbortSignal; onStep(text: string): void },
    measure: (specs: ClusterSpec[]) => Promise<void>,
  ): Promise<Cost | undefined>;
}

/** Sums the costs of clusters that ran sequentially. `costs` must not be empty. */
export function sumCosts(costs: readonly Cost[]): Cost {
  return costs.reduce((a, b) => ({
    nodes: a.nodes + b.nodes,
    instanceMinutes: a.instanceMinutes + b.instanceMinutes,
    ...(a.usd === undefined || b.usd === undefined
      ? { source: (a.usd === undefined ? a : b).source }
      : {
          usd: a.usd + b.usd,
          dedicatedFee: (a.dedicatedFee ?? 0) + (b.dedicatedFee ?? 0),
          source: a.source,
        }),
  }));
}
