import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { findLine } from "./files.ts";
import type { Job } from "./job.ts";
import { acceptsConnections } from "./ports.ts";
import type { Scopes } from "./scopes.ts";

export interface ReadinessProbe {
  readonly host: string;
  readonly port: number;
  readonly http?: string;
  readonly log?: string;
  readonly run?: string;
  readonly timeout: number;
}

/** Whether `service` became ready before it exited or `probe.timeout` elapsed. */
export async function waitUntilReady(scopes: Scopes, service: Job, probe: ReadinessProbe): Promise<boolean> {
  const started = performance.now();
  const getRemainingSeconds = (): number => probe.timeout - (performance.now() - started) / 1000;
  while (!service.exit && getRemainingSeconds() > 0) {
    if (await isReady(scopes, service, probe, getRemainingSeconds())) return true;
    await sleep(Math.min(200, 2 + (performance.now() - started) / 10));
  }
  return false;
}

async function isReady(
  scopes: Scopes,
  service: Job,
  probe: ReadinessProbe,
  seconds: number,
): Promise<boolean> {
  const { spec } = service;
  const { host, port, http, log, run } = probe;
  if ((http ?? log ?? run) === undefined) return acceptsConnections(host, port);
  if (log !== undefined && (await findLine(spec.log, [log])) === undefined) return false;
  if (http !== undefined && !(await respondsWithSuccess(host, port, http))) return false;
  if (run === undefined) return true;
  // Its scope may have ended meanwhile, and a probe must not outlive that.
  if (service.exit) return false;
  const job = await scopes.add({ ...spec, command: run, log: `${spec.log}.ready`, keepsOutput: false });
  const { status } = await job.run(seconds);
  await scopes.terminate([job]);
  return status === 0;
}

function respondsWithSuccess(host: string, port: number, path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const request = get(
      { host, port, path, agent: false, signal: AbortSignal.timeout(5000) },
      ({ statusCode = 0 }) => {
        resolve(statusCode >= 200 && statusCode < 300);
        request.destroy();
      },
    );
    request.on("error", () => resolve(false));
  });
}
