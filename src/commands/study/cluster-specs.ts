import type { Task } from "../../config/tasks.ts";
import type { TuningProfile } from "../../config/tuning-schema.ts";
import { assignRoles } from "../../experiment/cluster/placement.ts";
import { type Configs, getClusterDefinition } from "../../experiment/plan/policy.ts";
import type { Inventory, InventoryNode } from "../../hosts/inventory.ts";
import { UserError } from "../../util/errors.ts";
import type { VariantGroup } from "./variants.ts";

/** One cluster's hosts, and the variants that are measured on them. */
export interface ClusterSpec {
  readonly name: string;
  /** Absent for this machine. */
  readonly inventory?: Inventory;
  readonly variants: VariantGroup;
  /** The number of sequential repeats. Over 1 if these hosts substitute for several clusters. */
  readonly repeats: number;
  readonly tuning: TuningProfile | undefined;
}

export interface ClusterSpecRequest {
  readonly inventory: Inventory | undefined;
  readonly variants: VariantGroup;
  readonly count: number;
  readonly tasks: readonly Task[];
  readonly configs: Configs;
}

/**
 * Returns up to `count` clusters with disjoint nodes. If only one is available, it is repeated `count` times.
 */
export function createClusterSpecs(request: ClusterSpecRequest, note: (text: string) => void): ClusterSpec[] {
  const { inventory, variants, count, configs } = request;
  const { tuning } = configs.policy;
  if (!inventory) return [{ name: "local", variants, repeats: count, tuning }];
  const parts = partitionInventory(inventory, request).slice(0, count);
  if (parts.length > 1 && parts.length < count) {
    note(`${inventory.file} has the hosts for ${parts.length} clusters, not ${count}.`);
  }
  return parts.map((part) => ({
    name: (part.nodes[0] ?? part.driver)?.name ?? "local",
    inventory: part,
    variants,
    repeats: parts.length === 1 ? count : 1,
    tuning,
  }));
}

function partitionInventory(inventory: Inventory, { tasks, configs }: ClusterSpecRequest): Inventory[] {
  const clusters = [...new Set(tasks.flatMap(({ cluster }) => cluster ?? []))];
  const selectNodes = (nodes: readonly InventoryNode[]): InventoryNode[] => {
    const assigned = clusters.flatMap((cluster) =>
      Object.values(
        assignRoles(cluster, getClusterDefinition({ cluster }, configs), { ...inventory, nodes }),
      ).flat(),
    );
    return nodes.filter((node) => assigned.includes(node));
  };
  if (selectNodes(inventory.nodes).length === 0) {
    // The tasks need only a driver, so every host is a cluster.
    const drivers = [inventory.driver ?? [], inventory.nodes].flat();
    return drivers.length > 0 ? drivers.map((driver) => ({ ...inventory, driver, nodes: [] })) : [inventory];
  }
  const parts: Inventory[] = [];
  for (let remaining = inventory.nodes; ;) {
    try {
      const nodes = selectNodes(remaining);
      parts.push({ ...inventory, nodes });
      remaining = remaining.filter((node) => !nodes.includes(node));
    } catch (error) {
      if (error instanceof UserError) return parts;
      throw error;
    }
  }
}
