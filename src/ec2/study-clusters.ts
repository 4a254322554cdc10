import type { ClusterProvider, WavePlan, WaveRequest } from "../commands/study/cluster-provider.ts";
import { sumCosts } from "../commands/study/cluster-provider.ts";
import type { ClusterSpec } from "../commands/study/cluster-specs.ts";
import { groupBySharedHosts, type Variant, type VariantGroup } from "../commands/study/variants.ts";
import { ec2Schema } from "../config/ec2-schema.ts";
import type { Config } from "../config/schema.ts";
import { type InventoryNode, loadInventory } from "../hosts/inventory.ts";
import type { Cost } from "../result/cost.ts";
import { describeCost } from "../result/describe-cost.ts";
import { UserError } from "../util/errors.ts";
import { formatCount } from "../util/format.ts";
import type { Aws } from "./aws.ts";
import { plannedCost } from "./cost.ts";
import type { ClusterPlan } from "./plan-clusters.ts";
import { planClusters } from "./plan-clusters.ts";
import { type ClusterRequest, clusterRequests, countNodes } from "./requests.ts";
import { LOCAL_ARCHITECTURE, runOnEc2 } from "./run.ts";
import { withClusters } from "./ssh-clusters.ts";
import { readStack } from "./stack.ts";

export interface Cloud {
  readonly aws: Aws;
  readonly stack: string;
  readonly sshFrom?: string;
  /** The run name of every wave, with which another job can stop it. Default: a new name for each wave. */
  readonly run?: string;
}

type Launch = ClusterPlan & { readonly variants: VariantGroup };

export function createClusterProvider(cloud: Cloud): ClusterProvider {
  return {
    planWaves: (config, request) => planWaves(cloud, config, request),
    runGate: (options) => runOnEc2({ ...options, ...cloud }),
  };
}

async function planWaves(cloud: Cloud, config: Config, request: WaveRequest): Promise<WavePlan> {
  const { aws, stack: name } = cloud;
  const stack = await readStack(aws, name);
  const [largest] = clusterRequests(
    { patch: config, policy: config },
    { tasks: request.tasks, tags: request.tags, budget: 0 },
  ).sort((a, b) => countNodes([b]) - countNodes([a])) as [ClusterRequest];
  const variantPlans: Launch[] = [];
  for (const variants of groupBySharedHosts(request.variants)) {
    const [plan] = (await planClusters(aws, stack, [createVariantRequest(largest, variants[0])])) as [
      ClusterPlan,
    ];
    if (config.build && plan.architecture !== LOCAL_ARCHITECTURE) {
      throw new UserError(
        `A study makes one build, on this ${LOCAL_ARCHITECTURE} machine, and ${plan.settings.instanceTypes} is ${plan.architecture}. Choose ${LOCAL_ARCHITECTURE} types, or run it from another machine.`,
      );
    }
    // Pin the image, since a newer one of its series may be published between waves.
    variantPlans.push({ ...plan, variants, settings: { ...plan.settings, image: plan.image.ImageId } });
  }
  // Where capacity allows, each wave includes every variant, so that time of day is not confounded with the
  // variant.
  const launches = Array.from({ length: request.count }, (_, index) =>
    variantPlans.map((variantPlan) => ({
      ...variantPlan,
      name: `${variantPlans.length > 1 ? variantPlan.variants[0].name : "cluster"}-${index + 1}`,
    })),
  ).flat();
  const capacity = request.oneAtATime
    ? 1
    : Math.floor(Math.min(config.ec2.maxNodes, stack.maxNodes) / countNodes([largest]));
  const waveSize = capacity >= variantPlans.length ? capacity - (capacity % variantPlans.length) : capacity;
  const waves = Array.from({ length: Math.ceil(launches.length / waveSize) }, (_, index) =>
    launches.slice(index * waveSize, (index + 1) * waveSize),
  );
  const prices = variantPlans.flatMap(({ variants, candidates: [{ price }] }) =>
    price === undefined
      ? []
      : variants.map((variant) => [variant.name, price * countNodes([largest])] as const),
  );
  return {
    waves: waves.map((wave) => ({
      run: (options, measure) => runWave({ ...cloud, ...options }, wave, measure),
    })),
    quote: formatQuote(waves, config.ec2.maxMinutes),
    prices: new Map(prices),
  };
}

/** Keeps only the first instance type, since a fallback type would mix two kinds of machine in one variant. */
function createVariantRequest(defaults: ClusterRequest, { name, ec2 = {}, tuning }: Variant): ClusterRequest {
  const volume = ec2Schema.shape.volume.safeParse({ ...defaults.settings.volume, ...ec2.volume });
  if (!volume.success)
    throw new UserError(`study.variants.${name}.ec2.volume: ${volume.error.issues[0]?.message}.`);
  const settings = { ...defaults.settings, ...ec2, volume: volume.data };
  return {
    ...defaults,
    settings: { ...settings, instanceTypes: settings.instanceTypes.slice(0, 1) },
    tuning: { ...defaults.tuning, ...tuning },
  };
}

function formatQuote(waves: readonly (readonly Launch[])[], maxMinutes: number): string[] {
  return [
    `The study starts ${formatCount(waves.flat().length, "cluster")} in ${formatCount(waves.length, "wave")}, and ends each wave once it is measured.`,
    `If each wave takes 30 minutes: ${describeCost(sumCosts(waves.map((wave) => plannedCost(wave, 30))))}.`,
    `At most, with every node alive for ec2.maxMinutes: ${describeCost(sumCosts(waves.map((wave) => plannedCost(wave, maxMinutes))))}.`,
  ];
}

/** Implements `Wave.run`. */
async function runWave(
  cloud: Cloud & { readonly signal?: AbortSignal; onStep(text: string): void },
  wave: readonly Launch[],
  measure: (specs: ClusterSpec[]) => Promise<void>,
): Promise<Cost | undefined> {
  const { cost } = await withClusters({ ...cloud, clusters: wave }, async (clusters) => {
    const specs = clusters.map(async ({ name, inventory: file }, index): Promise<ClusterSpec> => {
      const { variants, tuning } = wave[index] as Launch;
      const { driver, nodes = [] } = (await loadInventory(file, "/")) ?? {};
      // Node names repeat across clusters, so they are qualified with the cluster's name.
      const qualifyName = (node: InventoryNode): InventoryNode => ({ ...node, name: `${name}.${node.name}` });
      return {
        name,
        inventory: { file, driver: driver && qualifyName(driver), nodes: nodes.map(qualifyName) },
        variants,
        repeats: 1,
        tuning,
      };
    });
    await measure(await Promise.all(specs));
  });
  return cost;
}
