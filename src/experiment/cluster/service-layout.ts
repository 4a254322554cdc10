import { isIPv6 } from "node:net";
import { join } from "node:path";
import type { Service } from "../../config/service-schema.ts";
import { waitForAll } from "../../util/promises.ts";
import type { TrialContext, Variables } from "../trial/trial-context.ts";
import { type ClusterNode, getNodes } from "./cluster.ts";

/** One service on one node, for one trial. */
export interface ServiceInstance {
  readonly serviceName: string;
  readonly service: Service;
  /** Unique in the task: `mongod-0`. */
  readonly name: string;
  /** For messages: `mongod on db-0`. */
  readonly label: string;
  readonly node: ClusterNode;
  readonly port: number;
  readonly dataDirectory: string;
  /** Its address, ports, data directory and `env`. */
  readonly variables: Variables;
}

/** Allocates each service instance's ports, and an empty directory for a trial's data or for its seed. */
export function allocateInstances(
  trialContext: TrialContext,
  purpose: "trial" | "seed",
): Promise<ServiceInstance[]> {
  const instances = Object.entries(trialContext.task.services).flatMap(([serviceName, service]) =>
    getNodes(trialContext.cluster, service.on).map(async (node, index, nodes): Promise<ServiceInstance> => {
      const name = `${serviceName}-${index}`;
      const seed = trialContext.getSeedDirectory(node.host, name);
      const dataDirectory = purpose === "seed" ? seed : join(trialContext.getDataRoot(node.host), name);
      const original = purpose === "trial" && service.seed !== undefined ? seed : null;
      const ports = await node.host.agent.allocatePorts(1 + service.ports.length, dataDirectory, original);
      const [port = 0, ...morePorts] = ports;
      const variables = {
        ...service.env,
        ...Object.fromEntries(
          service.ports.map((variable, portIndex) => [variable, String(morePorts[portIndex])]),
        ),
        HOST: node.host.address,
        PORT: String(port),
        DATA_DIR: dataDirectory,
        NODE_INDEX: String(index),
        NODE_COUNT: String(nodes.length),
      };
      const label = service.on ? `${serviceName} on ${node.name}` : serviceName;
      return { serviceName, service, name, label, node, port, dataDirectory, variables };
    }),
  );
  return waitForAll(instances);
}

/**
 * The variables that give every command the services' addresses. With one service, `$HOST` and `$PORT` are
 * set too.
 */
export function createAddressVariables(instances: readonly ServiceInstance[]): Variables {
  const addresses: Record<string, string> = {};
  const serviceCount = new Set(instances.map(({ serviceName }) => serviceName)).size;
  for (const { serviceName, service, node, port, variables } of instances) {
    const prefix = serviceName.toUpperCase().replaceAll("-", "_");
    const all = `${prefix}_ADDRESSES`;
    const { address } = node.host;
    addresses[all] = [addresses[all] ?? [], `${isIPv6(address) ? `[${address}]` : address}:${port}`]
      .flat()
      .join(",");
    for (const variable of ["HOST", "PORT", ...service.ports]) {
      const value = variables[variable] ?? "";
      addresses[`${prefix}_${variable}`] ??= value;
      if (serviceCount === 1) addresses[variable] ??= value;
    }
  }
  return addresses;
}
