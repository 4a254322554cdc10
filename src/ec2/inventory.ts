import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Cluster, ClusterNode } from "./cluster.ts";
import { NODE_USER } from "./names.ts";

/** Formats the cluster for `noisegate run --inventory`. The driver connects to the nodes' private addresses. */
export function formatInventory(cluster: Cluster, identityFile: string, from: "driver" | "outside"): string {
  const createInventoryEntry = ({ name, address, privateAddress, hostKey }: ClusterNode) => ({
    name,
    address: from === "driver" ? privateAddress : address,
    privateAddress,
    hostKey,
    directory: cluster.directory,
  });
  const [driver, ...others] = cluster.nodes;
  const inventory = {
    user: NODE_USER,
    identityFile,
    driver: driver && from === "outside" ? createInventoryEntry(driver) : undefined,
    // Roles are filled in this order, and a node with no `role` can serve a smaller cluster too.
    nodes: others.map(createInventoryEntry),
  };
  return `${JSON.stringify(inventory, null, 2)}\n`;
}

export type SavedCluster = Cluster & { readonly inventory: string };

/** Creates the directory for keys and inventories, which is a temporary one if `path` is omitted. */
export async function keyFolder(path?: string): Promise<string> {
  if (path === undefined) return mkdtemp(join(tmpdir(), "noisegate-clusters-"));
  await mkdir(path, { recursive: true, mode: 0o700 });
  return resolve(path);
}

/** Writes each cluster's inventory as NAME.json, or NAME.2.json for a second of that name. */
export async function saveInventories(
  clusters: readonly Cluster[],
  directory: string,
): Promise<SavedCluster[]> {
  // The directory may be in a work tree, where an unignored key would be part of the patch and could be committed.
  const keys = await mkdtemp(join(directory, "keys-"));
  await writeFile(join(keys, ".gitignore"), "*\n");
  return Promise.all(
    clusters.map(async (cluster, index) => {
      const copy = clusters.slice(0, index + 1).filter(({ name }) => name === cluster.name).length;
      const name = copy > 1 ? `${cluster.name}.${copy}` : cluster.name;
      const [key, inventory] = [join(keys, name), join(directory, `${name}.json`)];
      await writeFile(key, cluster.privateKey, { mode: 0o600 });
      await writeFile(inventory, formatInventory(cluster, key, "outside"));
      return { ...cluster, inventory };
    }),
  );
}
