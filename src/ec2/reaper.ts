import { EC2, type Instance } from "@aws-sdk/client-ec2";
import { getTagValue, TAGS } from "./names.ts";
import { deleteGroups, findInstances, isLive, terminateInstances } from "./resources.ts";

/** Deletes resources that are past their deadline. Groups that are still in use are deleted by the next invocation. */
export async function reapExpiredResources(ec2: EC2, stack: string, maxMinutes: number): Promise<string[]> {
  const tags = { [TAGS.stack]: stack };
  const isOverdue = (resource: Pick<Instance, "Tags" | "LaunchTime">): boolean =>
    Date.parse(getTagValue(resource, TAGS.deadline) ?? "") <= Date.now() ||
    // The caller of RunInstances controls the tag, so the stack's `maxMinutes` is enforced independently.
    Number(resource.LaunchTime) + maxMinutes * 60_000 <= Date.now();
  const instances = (await findInstances(ec2, tags)).filter((found) => isLive(found) && isOverdue(found));
  await terminateInstances(ec2, instances);
  await deleteGroups(ec2, tags, isOverdue);
  return instances.map((instance) => String(instance.InstanceId));
}

/** The stack's scheduled Lambda function. */
export async function handler(): Promise<void> {
  const { STACK = "", MAX_MINUTES } = process.env;
  const terminatedIds = await reapExpiredResources(new EC2({ maxAttempts: 6 }), STACK, Number(MAX_MINUTES));
  if (terminatedIds.length > 0) console.log(`Terminated ${terminatedIds.join(", ")}`);
}
