import { randomBytes } from "node:crypto";
import type { Runners } from "../github/runners.ts";
import { describeCost } from "../result/describe-cost.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import type { Aws } from "./aws.ts";
import { BootstrapStore } from "./bootstrap-store.ts";
import { ignoreErrorCodes } from "./codes.ts";
import { plannedCost } from "./cost.ts";
import { createPlacementGroup, createSecurityGroup, retryUntilVisible } from "./groups.ts";
import { createLaunchRequest } from "./launch.ts";
import { getNamePrefix, type RunId, TAGS } from "./names.ts";
import { type ClusterPlan, planClusters } from "./plan-clusters.ts";
import { type ClusterRequest, listNodeRoles } from "./requests.ts";
import { readStack, type Stack } from "./stack.ts";
import { stop } from "./stop.ts";

export interface SetupCheck {
  readonly name: string;
  readonly ok: boolean;
  readonly detail: string;
}

/** Families that count against "Running On-Demand Standard (A, C, D, H, I, M, R, T, Z) instances". */
const STANDARD_FAMILY = /^([acdhimrtz]|im|is)\d/;

/** Checks every prerequisite of `start` without launching instances. A failed check skips only its dependents. */
export async function checkSetUp(options: {
  aws: Aws;
  stack: string;
  clusters: readonly ClusterRequest[];
  runners?: Runners;
}): Promise<SetupCheck[]> {
  const { aws, runners } = options;
  const findings: SetupCheck[] = [];
  const runCheck = async <Value>(
    name: string,
    step: () => Promise<Value>,
    describe: (value: Value) => string,
  ) => {
    try {
      const value = await step();
      findings.push({ name, ok: true, detail: describe(value) });
      return value;
    } catch (error) {
      findings.push({ name, ok: false, detail: getErrorMessage(error) });
      return undefined;
    }
  };
  const id = { stack: options.stack, run: `check-${randomBytes(4).toString("hex")}` };
  if (runners)
    await runCheck(
      "runners",
      () => checkRunnerRegistration(runners, id),
      () => "one was registered and removed",
    );
  const stack = await runCheck(
    "stack",
    () => readStack(aws, options.stack),
    ({ name, region, maxNodes }) => `${name} in ${region}, for ${maxNodes} nodes at once`,
  );
  const plans =
    stack && (await runCheck("image", () => planClusters(aws, stack, options.clusters), describePlans));
  if (!stack || !plans) return findings;

  const sumOverNodes = (each: (plan: ClusterPlan) => number): number =>
    plans.reduce((sum, plan) => sum + listNodeRoles(plan).length * each(plan), 0);
  const vcpus = sumOverNodes(({ candidates }) =>
    Math.max(
      ...candidates.map(({ type }) =>
        STANDARD_FAMILY.test(String(type.InstanceType)) ? Number(type.VCpuInfo?.DefaultVCpus) : 0,
      ),
    ),
  );
  const iops = sumOverNodes(({ settings: { volume } }) => (volume.type === "io2" ? volume.iops : 0));
  if (vcpus > 0) await runCheck("vCPU quota", () => requireQuota(aws, "ec2", "L-1216C47A", vcpus), String);
  if (iops > 0) await runCheck("io2 IOPS quota", () => requireQuota(aws, "ebs", "L-8D977E7E", iops), String);
  await runCheck(
    "permissions",
    () => dryRunLaunches(aws, stack, plans, id),
    () => "a dry run of each launch is allowed",
  );
  findings.push({ name: "each hour", ok: true, detail: describeCost(plannedCost(plans, 60)) });
  return findings;
}

function describePlans(plans: readonly ClusterPlan[]): string {
  const lines = plans.map(({ image, candidates }) => {
    const types = new Set(candidates.map(({ type }) => type.InstanceType));
    return `${image.ImageId} (${image.Name}) on ${[...types].join(" or ")}`;
  });
  return [...new Set(lines)].join("; ");
}

async function requireQuota(aws: Aws, ServiceCode: string, QuotaCode: string, need: number): Promise<string> {
  const code = { ServiceCode, QuotaCode };
  // Only some quotas have an account-specific value.
  const accountQuota = await aws.quotas
    .getServiceQuota(code)
    .catch(ignoreErrorCodes("NoSuchResourceException"));
  const { Quota } = accountQuota ?? (await aws.quotas.getAWSDefaultServiceQuota(code));
  const state = `a run needs ${need}, and the account may have ${Quota?.Value} in all`;
  if (Number(Quota?.Value) >= need) return state;
  throw new UserError(
    `${state}. Request an increase of "${Quota?.QuotaName}" (${QuotaCode}) in Service Quotas.`,
  );
}

/** Registers and removes a runner. A read-only token can list runner downloads, and would fail only after boot. */
async function checkRunnerRegistration(runners: Runners, id: RunId): Promise<void> {
  await runners.listPrograms();
  await runners.register(`${getNamePrefix(id)}check`);
  await runners.removeAll(getNamePrefix(id));
}

/** EC2 authorizes a dry run against the groups that it names, so this creates real ones, which are free. */
async function dryRunLaunches(
  aws: Aws,
  stack: Stack,
  plans: readonly ClusterPlan[],
  id: RunId,
): Promise<void> {
  const name = `${getNamePrefix(id)}check`;
  const tags = {
    [TAGS.stack]: id.stack,
    [TAGS.run]: id.run,
    [TAGS.deadline]: new Date(Date.now() + 600_000).toISOString(),
  };
  try {
    await new BootstrapStore(aws, stack, id.run).write("check", "");
    const vpc = plans[0]?.candidates[0].subnet.VpcId;
    const securityGroup = await createSecurityGroup(aws.ec2, { name, vpc, tags });
    await createPlacementGroup(aws.ec2, name, tags);
    for (const plan of plans) {
      const request = createLaunchRequest(stack, {
        plan,
        candidate: plan.candidates[0],
        name,
        securityGroup,
        placementGroup: plan.settings.placementGroup ? name : undefined,
        tags,
        userData: "#cloud-config\n",
      });
      await retryUntilVisible(() =>
        aws.ec2.runInstances({ ...request, DryRun: true }).catch(ignoreErrorCodes("DryRunOperation")),
      );
    }
  } finally {
    await stop({ aws, ...id });
  }
}
