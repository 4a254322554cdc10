import { type RunOptions, run } from "../commands/run.ts";
import { requireLinux } from "../hosts/local.ts";
import type { Result } from "../result/result.ts";
import { UserError } from "../util/errors.ts";
import type { Aws } from "./aws.ts";
import { readConfigs } from "./configs.ts";
import { planClusters } from "./plan-clusters.ts";
import { type ClusterRequest, clusterRequests, listNodeRoles } from "./requests.ts";
import { withClusters } from "./ssh-clusters.ts";
import { readStack } from "./stack.ts";

export const LOCAL_ARCHITECTURE = process.arch === "x64" ? "x86_64" : process.arch;

/** Selects the largest requested cluster, and validates it before any instance is launched. */
export async function chooseCluster(
  options: RunOptions & { aws: Aws; stack: string; clusters?: readonly string[] },
): Promise<ClusterRequest[]> {
  const { aws, stack } = options;
  requireLinux();
  const configs = await readConfigs(options);
  const clusters = clusterRequests(configs, options)
    .sort((a, b) => listNodeRoles(b).length - listNodeRoles(a).length)
    .slice(0, 1);
  const [plan] = await planClusters(aws, await readStack(aws, stack), clusters);
  if (configs.patch.build && plan?.architecture !== LOCAL_ARCHITECTURE) {
    throw new UserError(
      `The sides are built on this machine, which is ${LOCAL_ARCHITECTURE}, and ec2.instanceTypes are ${plan?.architecture}. Choose ${LOCAL_ARCHITECTURE} types, or measure in CI.`,
    );
  }
  return clusters;
}

/** Measures the work tree from this machine, running the tasks sequentially on one temporary cluster. */
export async function runOnEc2(
  options: RunOptions & { aws: Aws; stack: string; sshFrom?: string; run?: string },
): Promise<Result> {
  const { aws, stack, sshFrom, signal, progress } = options;
  const clusters = await chooseCluster(options);
  const { value, cost } = await withClusters(
    { aws, stack, run: options.run, clusters, sshFrom, signal, onStep: progress?.step },
    ([cluster]) => run({ ...options, policy: options.policy ?? "patch", inventory: cluster?.inventory }),
  );
  return { ...value, cost, command: value.command.toSpliced(1, 0, "ec2") };
}
