import { OUTPUTS } from "../../../src/ec2/outputs.ts";
import { ACCOUNT } from "./template.ts";

export const ARN = { ec2: `arn:aws:ec2:us-east-1:${ACCOUNT}:`, ownerless: "arn:aws:ec2:us-east-1::" };
const STACK_ID = `arn:aws:cloudformation:us-east-1:${ACCOUNT}:stack/Noisegate/1a2b3c4d-1a2b-1a2b-1a2b-1a2b3c4d5e6f`;

/** A template's properties and outputs, with ids as long as real ones in place of its references. */
export function resolveTemplate(text: string) {
  const { Resources, Outputs } = JSON.parse(text);
  const ids = Object.keys(Resources);
  const formatSerial = (id) => String(ids.indexOf(id)).padStart(17, "0");
  const resolveRef = (id) =>
    ({ "AWS::Partition": "aws", "AWS::StackId": STACK_ID })[id] ??
    {
      "AWS::EC2::VPC": "vpc-1",
      "AWS::EC2::Subnet": `subnet-${formatSerial(id)}`,
      "AWS::EC2::LaunchTemplate": `lt-${formatSerial(id)}`,
      "AWS::S3::Bucket": "bucket",
      "AWS::IAM::OIDCProvider": `arn:aws:iam::${ACCOUNT}:oidc-provider/token.actions.githubusercontent.com`,
    }[Resources[id].Type] ??
    id;
  const formatArn = (id) =>
    resolveRef(id) === "bucket"
      ? "arn:aws:s3:::bucket"
      : `arn:aws:logs:us-east-1:${ACCOUNT}:log-group:${id}:*`;
  const resolveIntrinsic = (_key, value) =>
    value?.Ref
      ? resolveRef(value.Ref)
      : value?.["Fn::GetAtt"]
        ? formatArn(value["Fn::GetAtt"][0])
        : (value?.["Fn::Join"]?.[1].join(value["Fn::Join"][0]) ?? value);
  const resolveTemplatePart = (part) => JSON.parse(JSON.stringify(part), resolveIntrinsic);
  return {
    resources: Object.fromEntries(ids.map((id) => [id, resolveTemplatePart(Resources[id].Properties ?? {})])),
    outputs: Object.fromEntries(
      Object.entries(OUTPUTS).map(([name, key]) => [name, resolveTemplatePart(Outputs[key].Value)]),
    ),
  };
}

const createTagContext = (kind: string, tags = []) =>
  Object.fromEntries(tags.map(({ Key, Value }) => [`aws:${kind}Tag/${Key}`, Value]));

/**
 * Returns the `{ action, resource, context }` checks that IAM makes for a call, by AWS's Service
 * Authorization Reference. Throws for an unknown operation, so that a new one cannot go unchecked.
 */
export function createAuthorizer(account) {
  const describeExistingResource = (kind, things, key, id) => ({
    resource: `${ARN.ec2}${kind}/${id}`,
    context: createTagContext("Resource", things.find((thing) => thing[key] === id)?.Tags),
  });
  const describeInstance = (id) => describeExistingResource("instance", account.instances, "InstanceId", id);
  const describeSecurityGroup = (id) =>
    describeExistingResource("security-group", account.securityGroups, "GroupId", id);
  const describePlacementGroup = (name) =>
    describeExistingResource("placement-group", account.placementGroups, "GroupName", name);
  const describeUntaggedResource = (name) => ({ resource: ARN.ec2 + name });

  /** The checks for a resource that a call creates. Tagging it is a separate IAM action. */
  function listCreationChecks(operation, input, kind, more = {}) {
    const tags = createTagContext(
      "Request",
      input.TagSpecifications.find(({ ResourceType }) => ResourceType === kind)?.Tags,
    );
    const resource = `${ARN.ec2}${kind}/new`;
    return [
      { resource, context: { ...tags, ...more } },
      { action: "ec2:CreateTags", resource, context: { ...tags, "ec2:CreateAction": operation } },
    ];
  }

  function listLaunchChecks(input) {
    const {
      LaunchTemplate,
      NetworkInterfaces: [network],
      ImageId,
      Placement,
    } = input;
    const template = LaunchTemplate && `launch-template/${LaunchTemplate.LaunchTemplateId}`;
    const volumes = input.BlockDeviceMappings.map(({ Ebs }) => Ebs);
    return [
      listCreationChecks("RunInstances", input, "instance", {
        ...(template ? { "ec2:LaunchTemplate": ARN.ec2 + template } : {}),
        "ec2:InstanceType": input.InstanceType,
        "ec2:MetadataHttpTokens": input.MetadataOptions?.HttpTokens ?? "required",
      }),
      volumes.flatMap(({ Encrypted, VolumeSize, Iops }) =>
        listCreationChecks("RunInstances", input, "volume", {
          "ec2:Encrypted": String(Encrypted),
          "ec2:VolumeSize": String(VolumeSize),
          "ec2:VolumeIops": String(Iops),
        }),
      ),
      volumes.flatMap(({ SnapshotId }) =>
        SnapshotId
          ? { resource: `${ARN.ownerless}snapshot/${SnapshotId}`, context: { "ec2:Owner": ACCOUNT } }
          : [],
      ),
      listCreationChecks("RunInstances", input, "network-interface"),
      {
        resource: `${ARN.ownerless}image/${ImageId}`,
        context: { "ec2:Owner": ImageId === "ami-0c" ? ACCOUNT : "amazon" },
      },
      describeUntaggedResource(`subnet/${network.SubnetId}`),
      network.Groups.map(describeSecurityGroup),
      template ? describeUntaggedResource(template) : [],
      Placement.GroupName ? describePlacementGroup(Placement.GroupName) : [],
      input.IamInstanceProfile
        ? { action: "iam:PassRole", resource: `arn:aws:iam::${ACCOUNT}:role/admin` }
        : [],
    ].flat();
  }

  const createObjectCheck =
    (action) =>
    ({ Bucket, Key }) => ({ action, resource: `arn:aws:s3:::${Bucket}/${Key}` });
  const operations = {
    DescribeStacks: () => ({ action: "cloudformation:DescribeStacks", resource: STACK_ID }),
    GetParameters: ({ Names }) => ({
      action: "ssm:GetParameters",
      resource: `arn:aws:ssm:us-east-1::parameter${Names[0]}`,
    }),
    GetProducts: () => ({ action: "pricing:GetProducts", resource: "*" }),
    GetServiceQuota: ({ ServiceCode, QuotaCode }) => ({
      action: "servicequotas:GetServiceQuota",
      resource: `arn:aws:servicequotas:us-east-1:${ACCOUNT}:${ServiceCode}/${QuotaCode}`,
    }),
    GetAWSDefaultServiceQuota: () => ({ action: "servicequotas:GetAWSDefaultServiceQuota", resource: "*" }),
    GetObject: createObjectCheck("s3:GetObject"),
    // A presigned URL has its signer's permissions, and a conditional write needs read permission.
    PutObject: (input) => [
      createObjectCheck("s3:PutObject")(input),
      createObjectCheck("s3:GetObject")(input),
    ],
    DeleteObject: createObjectCheck("s3:DeleteObject"),
    ListObjectsV2: ({ Bucket }) => ({ action: "s3:ListBucket", resource: `arn:aws:s3:::${Bucket}` }),
    RunInstances: listLaunchChecks,
    TerminateInstances: ({ InstanceIds }) => InstanceIds.map(describeInstance),
    GetConsoleOutput: ({ InstanceId }) => describeInstance(InstanceId),
    CreateSecurityGroup: (input) => [
      ...listCreationChecks("CreateSecurityGroup", input, "security-group"),
      describeUntaggedResource(`vpc/${input.VpcId}`),
    ],
    AuthorizeSecurityGroupIngress: ({ GroupId }) => [
      describeSecurityGroup(GroupId),
      describeUntaggedResource("security-group-rule/new"),
    ],
    DeleteSecurityGroup: ({ GroupId }) => describeSecurityGroup(GroupId),
    CreatePlacementGroup: (input) => listCreationChecks("CreatePlacementGroup", input, "placement-group"),
    DeletePlacementGroup: ({ GroupName }) => describePlacementGroup(GroupName),
  };
  return ({ operation, input }) => {
    const checks =
      operations[operation] ?? (operation.startsWith("Describe") ? () => ({ resource: "*" }) : undefined);
    if (!checks) throw new Error(`Say here what IAM checks for ${operation}`);
    return [checks(input)].flat().map((check) => ({ action: `ec2:${operation}`, ...check }));
  };
}
