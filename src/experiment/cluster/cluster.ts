import { DRIVER } from "../../config/consistency.ts";
import type { ClusterDefinition } from "../../config/schema.ts";
import type { Host } from "../../hosts/host.ts";

export interface ClusterNode {
  /** `driver`, or its role and number: `db-0`. */
  readonly name: string;
  readonly host: Host;
}

/** The nodes that a task runs on. Several may share a host. */
export interface Cluster {
  readonly driver: ClusterNode;
  readonly roles: Readonly<Record<string, readonly ClusterNode[]>>;
  /** Set for each but the first of a task's identical clusters. All of its hosts are remote. */
  readonly isAdditional?: boolean;
}

export function createCluster(
  driver: Host,
  definition: ClusterDefinition,
  getHost: (role: string, index: number) => Host,
): Cluster {
  const roles = Object.entries(definition.roles).map(([role, count]) => [
    role,
    Array.from({ length: count }, (_, index) => ({ name: `${role}-${index}`, host: getHost(role, index) })),
  ]);
  return { driver: { name: DRIVER, host: driver }, roles: Object.fromEntries(roles) };
}

export function getNodes({ driver, roles }: Cluster, role: string | undefined): readonly ClusterNode[] {
  return roles[role ?? DRIVER] ?? [driver];
}

export function getHosts({ driver, roles }: Cluster): Host[] {
  return [...new Set([driver, ...Object.values(roles).flat()].map((node) => node.host))];
}
