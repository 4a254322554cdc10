import { aws_iam as iam, Stack, type aws_s3 as s3 } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { PREFIXES, TAGS } from "../src/ec2/names.ts";

export interface LaunchLimits {
  readonly vpc: string;
  readonly subnets: readonly string[];
  readonly templates: readonly string[];
  readonly instanceTypes: readonly string[];
  readonly maxVolumeGib: number;
  readonly maxVolumeIops: number;
}

const CREATED_RESOURCE_TYPES = [
  "instance",
  "volume",
  "network-interface",
  "security-group",
  "placement-group",
];

type Conditions = Record<string, Record<string, unknown>>;

function createAllowStatement(
  actions: string[],
  resources: string[],
  conditions?: Conditions,
): iam.PolicyStatement {
  return new iam.PolicyStatement({ actions, resources, conditions });
}

function formatEc2Arn(scope: Construct, resource: string, resourceName = "*", account?: string): string {
  return Stack.of(scope).formatArn({ service: "ec2", resource, resourceName, account });
}

function createTagCondition(scope: Construct, kind: "Request" | "Resource"): Record<string, string> {
  return { [`aws:${kind}Tag/${TAGS.stack}`]: Stack.of(scope).stackName };
}

/** Permissions to describe resources, and to delete those with the stack's tag. The reaper has only these. */
export function createTerminateStatements(scope: Construct): iam.PolicyStatement[] {
  return [
    createAllowStatement(
      ["ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribePlacementGroups"],
      ["*"],
    ),
    createAllowStatement(
      ["ec2:TerminateInstances", "ec2:DeleteSecurityGroup", "ec2:DeletePlacementGroup"],
      ["instance", "security-group", "placement-group"].map((kind) => formatEc2Arn(scope, kind)),
      { StringEquals: createTagCondition(scope, "Resource") },
    ),
  ];
}

/** EC2 authorizes a launch against each resource involved, and each resource type has its own condition keys. */
export function createLaunchStatements(scope: Construct, limits: LaunchLimits): iam.PolicyStatement[] {
  const formatArn = (resource: string, name?: string): string => formatEc2Arn(scope, resource, name);
  const templates = limits.templates.map((id) => formatArn("launch-template", id));
  const images = ["image", "snapshot"].map((kind) => formatEc2Arn(scope, kind, "*", ""));
  const hasStackTag = { StringEquals: createTagCondition(scope, "Resource") };
  const requestsStackTag = { StringEquals: createTagCondition(scope, "Request") };
  const withDeadline = { Null: { [`aws:RequestTag/${TAGS.deadline}`]: "false" } };
  const launch = ["ec2:RunInstances"];
  return [
    createAllowStatement(launch, [formatArn("instance")], {
      ArnEquals: { "ec2:LaunchTemplate": templates },
      StringEquals: {
        ...requestsStackTag.StringEquals,
        "ec2:InstanceType": limits.instanceTypes,
        "ec2:MetadataHttpTokens": "required",
      },
      ...withDeadline,
    }),
    createAllowStatement(launch, [formatArn("volume")], {
      ...requestsStackTag,
      Bool: { "ec2:Encrypted": "true" },
      NumericLessThanEqualsIfExists: {
        "ec2:VolumeSize": String(limits.maxVolumeGib),
        "ec2:VolumeIops": String(limits.maxVolumeIops),
      },
    }),
    createAllowStatement(launch, [formatArn("network-interface")], requestsStackTag),
    createAllowStatement(launch, [
      ...templates,
      ...limits.subnets.map((id) => formatArn("subnet", id)),
      formatArn("placement-group"),
    ]),
    // The account's own images and snapshots may contain private data, so they must be tagged for Noisegate.
    createAllowStatement(launch, images, { StringEquals: { "ec2:Owner": "amazon" } }),
    createAllowStatement(launch, images, { StringEquals: { [`aws:ResourceTag/${TAGS.image}`]: "true" } }),
    createAllowStatement(
      [...launch, "ec2:AuthorizeSecurityGroupIngress"],
      [formatArn("security-group")],
      hasStackTag,
    ),
    createAllowStatement(["ec2:AuthorizeSecurityGroupIngress"], [formatArn("security-group-rule")]),
    createAllowStatement(["ec2:CreateSecurityGroup"], [formatArn("vpc", limits.vpc)]),
    createAllowStatement(
      ["ec2:CreateSecurityGroup", "ec2:CreatePlacementGroup"],
      [formatArn("security-group"), formatArn("placement-group")],
      { ...requestsStackTag, ...withDeadline },
    ),
    // Tag only at creation. Otherwise the role could tag an unrelated instance, or extend a deadline.
    createAllowStatement(
      ["ec2:CreateTags"],
      CREATED_RESOURCE_TYPES.map((kind) => formatArn(kind)),
      {
        StringEquals: { "ec2:CreateAction": ["RunInstances", "CreateSecurityGroup", "CreatePlacementGroup"] },
      },
    ),
    createAllowStatement(["ec2:GetConsoleOutput"], [formatArn("instance")], hasStackTag),
    createAllowStatement(
      [
        "ec2:DescribeSubnets",
        "ec2:DescribeImages",
        "ec2:DescribeInstanceTypes",
        "ec2:DescribeInstanceTypeOfferings",
        "pricing:GetProducts",
        "servicequotas:GetServiceQuota",
        "servicequotas:GetAWSDefaultServiceQuota",
      ],
      ["*"],
    ),
    createAllowStatement(
      ["ssm:GetParameters"],
      [formatParameterArn(scope, "aws/service/*", ""), formatParameterArn(scope, "noisegate/*")],
    ),
  ];
}

function formatParameterArn(scope: Construct, resourceName: string, account?: string): string {
  return Stack.of(scope).formatArn({ service: "ssm", resource: "parameter", resourceName, account });
}

/** Permissions for an account that encrypts new volumes with the customer managed key `key`. */
export function createVolumeKeyStatement(scope: Construct, key: string): iam.PolicyStatement {
  return createAllowStatement(
    [
      "kms:CreateGrant",
      "kms:Decrypt",
      "kms:DescribeKey",
      "kms:GenerateDataKeyWithoutPlaintext",
      "kms:ReEncryptFrom",
      "kms:ReEncryptTo",
    ],
    [key],
    { StringEquals: { "kms:ViaService": `ec2.${Stack.of(scope).region}.amazonaws.com` } },
  );
}

/** Permissions to look up the bucket and read history. Without s3:ListBucket, S3 returns 403 for a missing object. */
export function createReadStatements(scope: Construct, bucket: s3.IBucket): iam.PolicyStatement[] {
  return [
    createAllowStatement(["cloudformation:DescribeStacks"], [Stack.of(scope).stackId]),
    createAllowStatement(["s3:ListBucket"], [bucket.bucketArn]),
    createAllowStatement(["s3:GetObject"], [bucket.arnForObjects(`${PREFIXES.history}*`)]),
  ];
}

export function createBootstrapStatement(bucket: s3.IBucket): iam.PolicyStatement {
  return createAllowStatement(
    ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"],
    [PREFIXES.handOver, PREFIXES.queue].map((prefix) => bucket.arnForObjects(`${prefix}*`)),
  );
}

export function createHistoryStatement(bucket: s3.IBucket): iam.PolicyStatement {
  return createAllowStatement(["s3:PutObject"], [bucket.arnForObjects(`${PREFIXES.history}*`)]);
}
