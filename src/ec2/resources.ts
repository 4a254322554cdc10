import {
  type EC2,
  type Filter,
  type Instance,
  paginateDescribeInstances,
  type Tag,
} from "@aws-sdk/client-ec2";
import { waitForAll } from "../util/promises.ts";
import { hasErrorCode, ignoreErrorCodes } from "./codes.ts";

export type TagValues = Readonly<Record<string, string>>;

export function createTagList(tags: TagValues): Tag[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

function createTagFilters(tags: TagValues): Filter[] {
  return Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));
}

/** Includes terminated instances, which EC2 lists for about an hour. */
export async function findInstances(client: EC2, tags: TagValues): Promise<Instance[]> {
  const instances: Instance[] = [];
  for await (const page of paginateDescribeInstances({ client }, { Filters: createTagFilters(tags) })) {
    instances.push(...(page.Reservations ?? []).flatMap((reservation) => reservation.Instances ?? []));
  }
  return instances;
}

/** A stopped instance counts, since its volumes are still billed. */
export function isLive({ State }: Instance): boolean {
  return State?.Name !== "shutting-down" && State?.Name !== "terminated";
}

/** Makes one call per instance, because one invalid ID makes a batch call terminate nothing. */
export async function terminateInstances(ec2: EC2, instances: readonly Instance[]): Promise<void> {
  await waitForAll(
    instances.map(({ InstanceId = "" }) =>
      ec2
        .terminateInstances({ InstanceIds: [InstanceId] })
        .catch(ignoreErrorCodes("InvalidInstanceID.NotFound")),
    ),
  );
}

/** Deletes security and placement groups, and returns the number that are still in use. */
export async function deleteGroups(
  ec2: EC2,
  tags: TagValues,
  isSelected: (group: { readonly Tags?: Tag[] }) => boolean = () => true,
): Promise<number> {
  const [{ SecurityGroups = [] }, { PlacementGroups = [] }] = await Promise.all([
    ec2.describeSecurityGroups({ Filters: createTagFilters(tags) }),
    ec2.describePlacementGroups({ Filters: createTagFilters(tags) }),
  ]);
  const deletions = [
    ...SecurityGroups.filter(isSelected).map(({ GroupId }) => ec2.deleteSecurityGroup({ GroupId })),
    ...PlacementGroups.filter((group) => isSelected(group) && !group.State?.startsWith("delet")).map(
      ({ GroupName }) => ec2.deletePlacementGroup({ GroupName }),
    ),
  ];
  const inUse = await waitForAll(
    deletions.map((deletion) =>
      deletion.then(
        () => false,
        (error) =>
          hasErrorCode(error, "DependencyViolation", "InvalidPlacementGroup.InUse") ||
          ignoreErrorCodes("InvalidGroup.NotFound", "InvalidPlacementGroup.Unknown")(error),
      ),
    ),
  );
  return inUse.filter(Boolean).length;
}
