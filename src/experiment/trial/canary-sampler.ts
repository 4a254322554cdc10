import { join } from "node:path";
import type { CustomCanary } from "../../config/schema.ts";
import { getCheckoutPath, type Host } from "../../hosts/host.ts";
import type { CanaryReading } from "../../result/log.ts";
import { waitForAll } from "../../util/promises.ts";
import { type Cluster, getHosts } from "../cluster/cluster.ts";
import { executeInNewScope } from "./command.ts";

/** The fraction of each trial's time spent on canaries. With bookkeeping, the total overhead stays under 10%. */
const CANARY_FRACTION = 0.05;
/** The part of `CANARY_FRACTION` spent on network canaries, in a cluster of several hosts. */
const NETWORK_FRACTION = 0.02;

/** Reads the canaries of a cluster's hosts. */
export class CanarySampler {
  private readonly customCanaries: Readonly<Record<string, CustomCanary>>;
  private readonly signal: AbortSignal | undefined;
  private readonly minTrialSeconds: number;

  /** A trial shorter than `minTrialSeconds` earns the canaries as much time as one of that length. */
  constructor(
    customCanaries: Readonly<Record<string, CustomCanary>>,
    signal: AbortSignal | undefined,
    minTrialSeconds = 0,
  ) {
    this.customCanaries = customCanaries;
    this.signal = signal;
    this.minTrialSeconds = minTrialSeconds;
  }

  /** Measures other processes' use of the hosts while `load` runs. */
  async monitorLoad<Value>(cluster: Cluster, load: () => Promise<Value>): Promise<Value> {
    const hosts = getHosts(cluster);
    await waitForAll(hosts.map(({ agent }) => agent.beginLoad()));
    const value = await load();
    // An agent processes calls in order, so this one needs no response.
    await waitForAll(hosts.map(({ agent }) => agent.endLoad.asEvent()));
    return value;
  }

  /** Call once a trial's processes have ended. */
  async readAfterTrial(cluster: Cluster, elapsedSeconds: number): Promise<CanaryReading[]> {
    const trialSeconds = Math.max(this.minTrialSeconds, elapsedSeconds);
    const driver = cluster.driver.host;
    const others = getHosts(cluster).flatMap((host) => (host === driver ? [] : host.name));
    const fraction = CANARY_FRACTION - (others.length > 0 ? NETWORK_FRACTION : 0);
    const byHost = await waitForAll(
      getHosts(cluster).map(async (host) => {
        const builtIn = await host.agent.readCanaries(trialSeconds * fraction);
        return [...builtIn, ...(await this.readCustomCanaries(host))].map((reading) => ({
          host: host.name,
          ...reading,
        }));
      }),
    );
    if (others.length === 0) return byHost.flat();
    // The network canaries run last, while both hosts are idle.
    return [...byHost.flat(), ...(await driver.agent.readLinks(others, trialSeconds * NETWORK_FRACTION))];
  }

  /** Always from the patch's checkout, whichever side has just run: a canary must not vary with the side. */
  private async readCustomCanaries(host: Host): Promise<Omit<CanaryReading, "host">[]> {
    const readings: Omit<CanaryReading, "host">[] = [];
    for (const [name, { run, timeout }] of Object.entries(this.customCanaries)) {
      const log = join(host.logs, `canary-${name}.log`);
      const spec = { command: run, cwd: getCheckoutPath(host, "patch"), env: {}, scope: "canary", log };
      const { seconds } = await executeInNewScope(
        { title: `The canary ${name}`, host, spec },
        timeout,
        this.signal,
      );
      readings.push({ name, value: seconds, unit: "s", better: "lower" });
    }
    return readings;
  }
}
