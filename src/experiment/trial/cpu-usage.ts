import type { Saturation } from "../../agent/platform/linux/saturation-meter.ts";
import type { CpuUsage } from "../../result/log.ts";
import { computeSum } from "../../stats/summary.ts";
import { waitForAll } from "../../util/promises.ts";
import type { PreparedCommand } from "./command.ts";

/** A shorter load is mostly process start-up, and CPU time has a resolution of 10 ms. */
const MIN_SAMPLED_SECONDS = 0.2;

type JobUsage = Saturation & { readonly cpuSeconds: number };

/** Records the CPU usage of a trial's loads and services on every host, over all of its bursts. */
export class CpuUsageRecorder {
  /** By burst, and then by job. */
  private readonly loads: JobUsage[][] = [];
  private readonly services: JobUsage[][] = [];

  /** After an error of `runLoads`, each meter stops when its job ends. */
  async record<Value>(
    loads: readonly PreparedCommand[],
    services: readonly PreparedCommand[],
    runLoads: () => Promise<Value>,
  ): Promise<Value> {
    if (services.length === 0) return runLoads();
    const commands = [...loads, ...services];
    await waitForAll(commands.map(({ host, job }) => host.agent.startSaturationMeter(job)));
    const value = await runLoads();
    const usages = await waitForAll(commands.map(({ host, job }) => host.agent.stopSaturationMeter(job)));
    this.loads.push(usages.slice(0, loads.length));
    this.services.push(usages.slice(loads.length));
    return value;
  }

  /** Undefined for a task without services, or a load that was too short to sample. */
  summarize(): CpuUsage | undefined {
    const [load, services] = [summarizeJobs(this.loads), summarizeJobs(this.services)];
    return load && services && { load, services };
  }
}

function summarizeJobs(bursts: readonly JobUsage[][]): CpuUsage["load"] | undefined {
  const utilizations = (bursts[0] ?? []).flatMap((_, jobIndex) => {
    const sumField = (field: keyof JobUsage): number =>
      computeSum(bursts.map((jobs) => jobs[jobIndex]?.[field] ?? 0));
    const sampledSeconds = sumField("sampledSeconds");
    return sampledSeconds >= MIN_SAMPLED_SECONDS ? Math.min(1, sumField("busySeconds") / sampledSeconds) : [];
  });
  if (utilizations.length === 0) return undefined;
  return {
    seconds: computeSum(bursts.flat().map(({ cpuSeconds }) => cpuSeconds)),
    utilization: Math.max(...utilizations),
  };
}
