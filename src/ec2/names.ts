import type { Tag } from "@aws-sdk/client-ec2";
import { UserError } from "../util/errors.ts";
import { hashText } from "../util/hash.ts";

export const DEFAULT_STACK = "Noisegate";

/** The tag keys by which the IAM policies, `stop` and the reaper identify resources. */
export const TAGS = {
  stack: "noisegate:stack",
  run: "noisegate:run",
  /** Distinguishes two starts of one run, such as two attempts of a workflow. */
  start: "noisegate:start",
  cluster: "noisegate:cluster",
  deadline: "noisegate:deadline",
  price: "noisegate:usd-per-hour",
  /** Users add this tag to their own image to allow the role to launch it. */
  image: "noisegate:image",
} as const;

export const PREFIXES = { handOver: "runs/", queue: "queue/", history: "history/" } as const;

/** The Linux user that runs workloads on a node. It has passwordless sudo. */
export const NODE_USER = "noisegate";
export const DATA_DEVICE = "/dev/sdf";

/** Identifies one run of one stack, which is sufficient for `stop`. */
export interface RunId {
  readonly stack: string;
  readonly run: string;
}

/** EC2 filters treat `*` and `?` as wildcards, so a name containing one would match other runs. */
export function requireRunName(run: string): void {
  if (/^[A-Za-z0-9][\w.-]{0,127}$/.test(run)) return;
  throw new UserError(`"${run}" cannot name a run. Use up to 128 letters, digits, dots, - and _.`);
}

/** The name prefix of a run's runners and groups. It is hashed because runner names are limited to 64 characters. */
export function getNamePrefix({ stack, run }: RunId): string {
  return `noisegate-${hashText(`${stack}/${run}`, 16)}-`;
}

export function getTagValue({ Tags }: { readonly Tags?: Tag[] }, key: string): string | undefined {
  return Tags?.find((tag) => tag.Key === key)?.Value;
}
