import { createSocket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { join } from "node:path";
import type { Task } from "../../config/tasks.ts";
import { type Host, SIDE_LETTERS } from "../../hosts/host.ts";
import type { Inventory, InventoryNode } from "../../hosts/inventory.ts";
import { openSshHost, type SshHost } from "../../hosts/ssh.ts";
import type { NoteListener } from "../../result/note.ts";
import type { Result } from "../../result/result.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { formatCount } from "../../util/format.ts";
import { waitForAll } from "../../util/promises.ts";
import { type Configs, getClusterCount, getClusterDefinition } from "../plan/policy.ts";
import { type Cluster, createCluster } from "./cluster.ts";
import { listPlacedNodes, type Placement, placeClusters } from "./placement.ts";

export interface HostPoolContext {
  /** This machine, where the sides are built. */
  readonly local: Host;
  readonly inventory: Inventory | undefined;
  readonly configs: Configs;
  readonly signal: AbortSignal | undefined;
  step(text: string): void;
  readonly note: NoteListener;
}

/** The hosts that a run's tasks are measured on: this machine, or those of an inventory. Always close it. */
export class HostPool {
  private readonly context: HostPoolContext;
  private readonly remote = new Map<InventoryNode, SshHost>();
  private readonly placements = new Map<string, Placement[]>();
  private driver: Host;
  private closing = false;

  constructor(context: HostPoolContext) {
    this.context = context;
    this.driver = context.local;
  }

  /** All hosts, with the driver first. */
  get hosts(): Host[] {
    return [this.driver, ...this.nodes];
  }

  /**
   * Connects to the hosts that `tasks` need, for one of each cluster unless `usesClusterCounts`. Call it before the
   * builds, so that a connection error wastes none.
   */
  async connect(tasks: readonly Task[], usesClusterCounts = false): Promise<void> {
    const { inventory, configs, local, signal, step, note } = this.context;
    if (!inventory) return;
    for (const { cluster } of tasks) {
      if (cluster === undefined || this.placements.has(cluster)) continue;
      const count = usesClusterCounts ? getClusterCount(cluster, configs) : 1;
      const placements = placeClusters(cluster, getClusterDefinition({ cluster }, configs), inventory, count);
      this.placements.set(cluster, placements);
      if (placements.length === count) continue;
      note(
        `The inventory has hosts for ${placements.length} of the ${count} clusters named ${cluster}. Each further cluster needs its own nodes, and a host with no \`role\` as its driver.`,
      );
    }
    const assigned = [...this.placements.values()].flat().flatMap(listPlacedNodes);
    const needed = [...new Set([inventory.driver ?? [], assigned].flat())];
    if (needed.length === 0) return;
    step(`Connecting to ${formatCount(needed.length, "host")}`);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", this.interrupt);
    const openings = needed.map((node) => openSshHost(node, signal));
    for (const [index, opening] of (await Promise.allSettled(openings)).entries()) {
      if (opening.status === "fulfilled") this.adoptHost(needed[index] as InventoryNode, opening.value);
    }
    const [first] = await Promise.all(openings);
    this.driver = inventory.driver
      ? (first as Host)
      : { ...local, address: await findSourceAddress(first as Host) };
  }

  /** Opens each host's canaries, and reads its fingerprint. */
  inspectHosts(): Promise<Result["hosts"]> {
    return waitForAll(
      this.hosts.map(async ({ name, directory, agent }) => {
        for (const text of await agent.openCanaries(join(directory, "canaries")))
          this.context.note(text, "canary-unavailable");
        return { name, fingerprint: await agent.readFingerprint() };
      }),
    );
  }

  /** Copies the builds of `sides` to every host concurrently, and opens the network canaries. */
  async deploy(sides: readonly Side[] = SIDES): Promise<void> {
    const { local, step, note } = this.context;
    const remote = [...this.remote.values()];
    if (remote.length === 0) return;
    step(`Copying the builds to ${formatCount(remote.length, "host")}`);
    await waitForAll(
      remote.map((host) =>
        host.send(
          local.directory,
          sides.map((side) => SIDE_LETTERS[side]),
        ),
      ),
    );
    await waitForAll(
      this.nodes.map(async (host) => {
        const { name, address, agent, lost } = host;
        const port = await agent.serveEcho(address).catch((error) => {
          lost.throwIfAborted();
          throw new UserError(
            `${name} cannot listen on ${address}. Set its \`privateAddress\` to an address of its own that the other nodes reach. ${getErrorMessage(error)}`,
          );
        });
        await waitForAll(
          this.listDrivers(host).map((driver) => driver.agent.openLink({ host: name, address, port })),
        ).catch((error) =>
          note(`There are no network canaries for ${name}: ${getErrorMessage(error)}.`, "canary-unavailable"),
        );
      }),
    );
  }

  /** The number of identical clusters that `task` is placed on. */
  countClusters(task: Task): number {
    return Math.max(1, this.getPlacements(task).length);
  }

  getCluster(task: Task, clusterIndex = 0): Cluster {
    const definition = getClusterDefinition(task, this.context.configs);
    const placement = this.getPlacements(task)[clusterIndex];
    if (placement) {
      const { driver, roles } = placement;
      const getHost = (role: string, index: number): Host =>
        this.remote.get(roles[role]?.[index] as InventoryNode) as Host;
      if (!driver) return createCluster(this.driver, definition, getHost);
      return { ...createCluster(this.remote.get(driver) as Host, definition, getHost), isAdditional: true };
    }
    // Services that no other host needs listen on the loopback address.
    const loopbackHost = { ...this.driver, address: this.context.local.address };
    return createCluster(loopbackHost, definition, () => loopbackHost);
  }

  /** Terminates every process, downloads the logs and removes the files on each reachable host. */
  readonly close = async (): Promise<void> => {
    const { local, signal, note } = this.context;
    this.closing = true;
    signal?.removeEventListener("abort", this.interrupt);
    await waitForAll(
      [...this.remote.values()].map(async (host) => {
        await host.agent
          .terminateAll()
          .catch(
            (error) => host.lost.aborted || note(`${host.name}: ${getErrorMessage(error)}`, "cleanup-failed"),
          );
        if (!host.lost.aborted) {
          await host
            .fetchLogs(join(local.logs, "hosts", host.name))
            .catch((error) => note(getErrorMessage(error), "cleanup-failed"));
        }
        await host.close();
      }),
    );
  };

  private getPlacements({ cluster }: Task): Placement[] {
    return (cluster === undefined ? undefined : this.placements.get(cluster)) ?? [];
  }

  /** The drivers of the clusters in which `host` has a role. */
  private listDrivers(host: Host): Host[] {
    const drivers = [...this.placements.values()]
      .flat()
      .filter(({ roles }) =>
        Object.values(roles).some((nodes) => nodes.some((node) => this.remote.get(node) === host)),
      )
      .map(({ driver }) => (driver ? (this.remote.get(driver) as Host) : this.driver));
    return [...new Set(drivers)];
  }

  private get nodes(): Host[] {
    return [...this.remote.values()].filter((host) => host !== this.driver);
  }

  private readonly interrupt = (): void => {
    for (const { agent } of this.remote.values()) agent.interrupt().catch(() => {});
  };

  /**
   * When `host` disconnects, pending calls to every other host are rejected, since they might block for
   * hours.
   */
  private adoptHost(node: InventoryNode, host: SshHost): void {
    this.remote.set(node, host);
    host.lost.addEventListener("abort", () => {
      if (this.closing) return;
      for (const { agent } of [this.context.local, ...this.remote.values()]) {
        agent.$rejectPendingCalls(({ reject }) => reject(host.lost.reason));
      }
    });
  }
}

/** This machine's address on its route to a host. Connecting a UDP socket sends nothing. */
async function findSourceAddress({ name, address }: Host): Promise<string> {
  try {
    const found = await lookup(address);
    await using socket = createSocket(found.family === 6 ? "udp6" : "udp4");
    socket.connect(22, found.address);
    await once(socket, "connect");
    return socket.address().address;
  } catch (error) {
    throw new UserError(
      `This machine is the driver, and has no route to ${name} at ${address}. Correct its \`privateAddress\`, or give the inventory a \`driver\`. ${getErrorMessage(error)}`,
    );
  }
}
