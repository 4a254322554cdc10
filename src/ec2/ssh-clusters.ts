import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import * as z from "zod";
import type { Cost } from "../result/cost.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { formatShellCommand } from "../util/escape.ts";
import { keyFolder, type SavedCluster, saveInventories } from "./inventory.ts";
import { DEFAULT_STACK, type RunId } from "./names.ts";
import { readStack } from "./stack.ts";
import { type StartOptions, start } from "./start.ts";
import { stop } from "./stop.ts";

const CHECK_IP_URL = "https://checkip.amazonaws.com";

export function newRunName(): string {
  return `cli-${randomBytes(6).toString("hex")}`;
}

/** Returns the CIDR range allowed to use SSH. The default is this machine's public IP address. */
export async function sshRange(requestedRange: string | undefined): Promise<string> {
  const text = requestedRange ?? (await fetchPublicAddress());
  const range = text.includes("/") ? text : `${text}/32`;
  if (z.cidrv4().safeParse(range).success) return range;
  throw new UserError(`--ssh-from takes an IPv4 address or range, such as 203.0.113.7, not "${text}".`);
}

async function fetchPublicAddress(): Promise<string> {
  try {
    const response = await fetch(CHECK_IP_URL, { signal: AbortSignal.timeout(10_000) });
    return z.ipv4().parse((await response.text()).trim());
  } catch (error) {
    throw new UserError(
      `Cannot determine this machine's public address (${getErrorMessage(error)}). Pass it with --ssh-from.`,
    );
  }
}

export function stopCommand({ stack, run }: RunId, region?: string): string {
  const flags = [
    ...(stack === DEFAULT_STACK ? [] : ["--stack", stack]),
    ...(region ? ["--region", region] : []),
  ];
  return formatShellCommand(["noisegate", "ec2", "stop", "--run", run, ...flags]);
}

/** Starts clusters for SSH access from this machine, and stops them when `use` settles. It does not use GitHub. */
export async function withClusters<Value>(
  options: Omit<StartOptions, "run" | "runners"> & { readonly run?: string },
  use: (clusters: SavedCluster[]) => Promise<Value>,
): Promise<{ value: Value; cost?: Cost }> {
  const run = { ...options, run: options.run ?? newRunName(), sshFrom: await sshRange(options.sshFrom) };
  const command = stopCommand(run, (await readStack(run.aws, run.stack)).region);
  options.onStep?.(`If this process is killed, terminate its nodes with: ${command}`);
  const { clusters } = await start(run);
  const work = keyFolder().then((directory) =>
    saveInventories(clusters, directory)
      .then(use)
      .finally(() => rm(directory, { recursive: true, force: true })),
  );
  await Promise.allSettled([work]);
  // Do not discard the result if `stop` fails. The nodes still terminate at their deadline.
  const cost = await stop(run).catch((error) => {
    options.onStep?.(
      `The nodes may still be live (${getErrorMessage(error)}). Terminate them with: ${command}`,
    );
    return undefined;
  });
  return { value: await work, cost };
}
