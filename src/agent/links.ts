import type { CanaryReading } from "../result/log.ts";
import { WINDOW_MS } from "../system/canaries/canary.ts";
import { type NetworkProbe, openProbe } from "../system/canaries/network.ts";

/** The address of another host's echo server. */
export interface Link {
  readonly host: string;
  readonly address: string;
  readonly port: number;
}

const PROBE_MS = 2 * WINDOW_MS;

/** The driver's network canaries, one pair for each other host. */
export class Links {
  /** Ordered from least to most recently probed. */
  private readonly probes = new Map<string, { link: Link; probe: NetworkProbe | undefined }>();
  private savedMs = 0;

  async open(link: Link): Promise<void> {
    this.probes.set(link.host, { link, probe: await openProbe(link.address, link.port) });
  }

  /**
   * Probes as many `hosts` as the accumulated allowance covers, serially, since they share the driver's
   * network interface.
   */
  async read(hosts: readonly string[], allowanceSeconds: number): Promise<CanaryReading[]> {
    const deadline = performance.now() + this.savedMs + allowanceSeconds * 1000;
    const readings: CanaryReading[] = [];
    for (const [host, entry] of [...this.probes].filter(([name]) => hosts.includes(name))) {
      if (performance.now() + PROBE_MS > deadline) break;
      this.probes.delete(host);
      this.probes.set(host, entry);
      try {
        entry.probe ??= await openProbe(entry.link.address, entry.link.port);
        readings.push(...(await entry.probe.run()).map((reading) => ({ host, ...reading })));
      } catch {
        // A firewall may drop a connection that was idle during a long trial. The heartbeat reports a
        // disconnected host.
        entry.probe = undefined;
      }
    }
    this.savedMs = Math.min(deadline - performance.now(), PROBE_MS);
    return readings;
  }
}
