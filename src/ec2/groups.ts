import type { EC2, IpPermission } from "@aws-sdk/client-ec2";
import pRetry from "p-retry";
import { hasErrorCode, ignoreErrorCodes } from "./codes.ts";
import { createTagList, type TagValues } from "./resources.ts";

/** EC2 is eventually consistent: a new group may not be visible yet, and IAM denies access until its tags are. */
const NOT_YET_VISIBLE = [
  "InvalidGroup.NotFound",
  "InvalidSecurityGroupID.NotFound",
  "InvalidPlacementGroup.Unknown",
  "UnauthorizedOperation",
];

/** Retries a call that refers to a recently created or deleted group, for about 40 seconds. */
export function retryUntilVisible<Value>(call: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
  return pRetry(call, {
    retries: 16,
    minTimeout: 250,
    maxTimeout: 3000,
    shouldRetry: ({ error }) => hasErrorCode(error, ...NOT_YET_VISIBLE) && !signal?.aborted,
  });
}

/** Creates a security group that allows traffic between its members, and SSH from `sshFrom`. Returns its ID. */
export async function createSecurityGroup(
  ec2: EC2,
  group: { name: string; vpc: string | undefined; tags: TagValues; sshFrom?: string },
): Promise<string> {
  const created = await ec2
    .createSecurityGroup({
      GroupName: group.name,
      Description: "The nodes of one Noisegate cluster",
      VpcId: group.vpc,
      TagSpecifications: [{ ResourceType: "security-group", Tags: createTagList(group.tags) }],
    })
    // The name is unique, so a duplicate means that the SDK retried this call after losing the response.
    .catch(ignoreErrorCodes("InvalidGroup.Duplicate"));
  const id = created?.GroupId ?? (await retryUntilVisible(() => findSecurityGroup(ec2, group.name)));
  const rules: IpPermission[] = [{ IpProtocol: "-1", UserIdGroupPairs: [{ GroupId: id }] }];
  if (group.sshFrom) {
    rules.push({ IpProtocol: "tcp", FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: group.sshFrom }] });
  }
  await retryUntilVisible(() =>
    ec2
      .authorizeSecurityGroupIngress({ GroupId: id, IpPermissions: rules })
      .catch(ignoreErrorCodes("InvalidPermission.Duplicate")),
  );
  return id;
}

async function findSecurityGroup(ec2: EC2, name: string): Promise<string> {
  const found = await ec2.describeSecurityGroups({ Filters: [{ Name: "group-name", Values: [name] }] });
  const id = found.SecurityGroups?.[0]?.GroupId;
  if (id) return id;
  throw Object.assign(new Error(`EC2 does not list the security group ${name}`), {
    name: "InvalidGroup.NotFound",
  });
}

export async function createPlacementGroup(ec2: EC2, name: string, tags: TagValues): Promise<void> {
  await ec2
    .createPlacementGroup({
      GroupName: name,
      Strategy: "cluster",
      TagSpecifications: [{ ResourceType: "placement-group", Tags: createTagList(tags) }],
    })
    .catch(ignoreErrorCodes("InvalidPlacementGroup.Duplicate"));
}
