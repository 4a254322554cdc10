import { DRIVER } from "../../config/consistency.ts";
import type { ClusterDefinition } from "../../config/schema.ts";
import type { Inventory, InventoryNode } from "../../hosts/inventory.ts";
import { UserError } from "../../util/errors.ts";

/** The hosts of one cluster. */
export interface Placement {
  /** Absent for the first cluster, which has the inventory's driver. */
  readonly driver?: InventoryNode;
  readonly roles: Record<string, InventoryNode[]>;
}

/** Places `count` identical clusters on disjoint hosts, or as many as `inventory` has hosts for. One must fit. */
export function placeClusters(
  cluster: string,
  definition: ClusterDefinition,
  inventory: Inventory,
  count: number,
): Placement[] {
  const placements: Placement[] = [{ roles: assignRoles(cluster, definition, inventory) }];
  while (placements.length < count) {
    const used = new Set(placements.flatMap(listPlacedNodes));
    const nodes = inventory.nodes.filter((node) => !used.has(node));
    const assignments = matchRoles({ [DRIVER]: 1, ...definition.roles }, nodes);
    if (assignments.some(({ lacking }) => lacking > 0)) break;
    const { [DRIVER]: [driver] = [], ...roles } = Object.fromEntries(
      assignments.map(({ role, hosts }) => [role, hosts]),
    );
    placements.push({ driver, roles });
  }
  return placements;
}

export function listPlacedNodes({ driver, roles }: Placement): InventoryNode[] {
  return [driver ?? [], ...Object.values(roles)].flat();
}

function matchRoles(
  roles: ClusterDefinition["roles"],
  nodes: readonly InventoryNode[],
): { role: string; hosts: InventoryNode[]; lacking: number }[] {
  const unassigned = nodes.filter(({ role }) => role === undefined);
  return Object.entries(roles).map(([role, count]) => {
    const matching = nodes.filter((node) => node.role === role).slice(0, count);
    const hosts = [...matching, ...unassigned.splice(0, count - matching.length)];
    return { role, hosts, lacking: count - hosts.length };
  });
}

/** Gives each role its hosts: first those listed with that role, then those with none, in the inventory's order. */
export function assignRoles(
  cluster: string,
  { roles }: ClusterDefinition,
  { file, nodes }: Inventory,
): Record<string, InventoryNode[]> {
  const assignments = matchRoles(roles, nodes);
  const shortages = assignments.filter(({ lacking }) => lacking > 0);
  if (shortages.length === 0) return Object.fromEntries(assignments.map(({ role, hosts }) => [role, hosts]));
  const needs = Object.entries(roles).map(([role, count]) => `${count} for ${role}`);
  const more = shortages.map(({ role, lacking }) => `${lacking} more for ${role}`);
  throw new UserError(
    `${file} has too few nodes for the cluster ${cluster}, which needs ${needs.join(" and ")} beside the driver. Add ${more.join(" and ")}, with that \`role\` or with none.`,
  );
}
