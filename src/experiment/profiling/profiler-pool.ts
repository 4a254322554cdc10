import type { Host } from "../../hosts/host.ts";
import { toFailure } from "../../result/failure.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import type { Recording } from "./located-stacks.ts";
import type { Profiler } from "./profiler.ts";
import type { ProfilerSelection } from "./trial-probes.ts";

/** The profilers of one task. It starts with all that support the task, and keeps those that record samples. */
export class ProfilerPool implements ProfilerSelection {
  expectedCpuSeconds = 1;
  /** The first failure of each profiler. */
  readonly failures = new Map<Profiler, string>();
  failureCount = 0;
  /** Keyed by service name, and by undefined for the load. */
  private readonly profilers: Map<string | undefined, Profiler[]>;

  constructor({ harness, services }: MeasuredTask, profilers: readonly Profiler[]) {
    this.profilers = new Map([
      [undefined, profilers.filter((profiler) => profiler.supports({ kind: "load", harness }))],
      ...Object.keys(services).map((name): [string | undefined, Profiler[]] => [
        name,
        profilers.filter((profiler) => profiler.supports({ kind: "service" })),
      ]),
    ]);
  }

  listProfilers(service: string | undefined): readonly Profiler[] {
    return this.profilers.get(service) ?? [];
  }

  listAllProfilers(): Profiler[] {
    return [...new Set([...this.profilers.values()].flat())];
  }

  reportFailure(profiler: Profiler, host: Host, error: unknown): void {
    this.failureCount++;
    const location = host.name === "local" ? "" : ` on ${host.name}`;
    if (!this.failures.has(profiler))
      this.failures.set(profiler, `The ${profiler.name} profiler failed${location}: ${describeError(error)}`);
  }

  /** Keeps, for each load and service, the profilers that have samples in `recordings`. */
  keepUsed(recordings: readonly Recording[]): void {
    for (const [service, profilers] of this.profilers) {
      const used = recordings
        .filter(({ location }) => location.service === service)
        .flatMap((one) => one.profilers);
      // A command that is too short for a sample in one pair may get some in the others.
      const isKept = (profiler: Profiler): boolean =>
        used.length > 0 ? used.includes(profiler.name) : !this.failures.has(profiler);
      this.profilers.set(service, profilers.filter(isKept));
    }
  }
}

/** The message, with the last line of the failed command's output. */
export function describeError(error: unknown): string {
  const { message, output } = toFailure(error);
  return [message, ...(output?.trim().split("\n").slice(-1) ?? [])].join(" ");
}
