import {
  CfnOutput,
  Duration,
  type aws_ec2 as ec2,
  aws_iam as iam,
  RemovalPolicy,
  aws_s3 as s3,
} from "aws-cdk-lib";
import { Construct } from "constructs";
import { PREFIXES } from "../src/ec2/names.ts";
import { OUTPUTS, type OutputName, STACK_FORMAT } from "../src/ec2/outputs.ts";
import { acknowledgeNagRule, acknowledgeWildcards } from "./acknowledge.ts";
import { createJobPrincipal, createProvider, type GitHubRepository } from "./github-trust.ts";
import { createVpc, selectEgressSubnets } from "./network.ts";
import * as policies from "./policies.ts";
import { Reaper } from "./reaper.ts";
import { createTemplate } from "./templates.ts";

export interface NoisegateProps extends GitHubRepository {
  /** Only jobs on this branch may write history. Default: `main`. */
  readonly defaultBranch?: string;
  /** The account's GitHub OIDC provider, if it existed before this stack. Default: a new one, retained on deletion. */
  readonly oidcProviderArn?: string;
  /** Default: a new VPC with a public subnet in each zone. */
  readonly vpc?: ec2.IVpc;
  /**
   * The subnets for nodes, which must reach S3, GitHub and the image's package repositories. Default: private
   * with egress, else public.
   */
  readonly subnets?: ec2.SubnetSelection;
  /** The instance types that runs may launch. */
  readonly instanceTypes?: readonly string[];
  /** A series of Amazon Linux with its kernel, since the default kernel changes yearly. */
  readonly imageSeries?: string;
  /** The maximum number of live nodes across all runs. Default: 20, whose volumes fit a new account's io2 quota. */
  readonly maxNodes?: number;
  /** The maximum lifetime of a node, in minutes. Default: 480. */
  readonly maxMinutes?: number;
  /** The maximum size of a volume, in GiB. Default: 1,000. */
  readonly maxVolumeGib?: number;
  /** The maximum provisioned IOPS of a volume. Default: 32,000. */
  readonly maxVolumeIops?: number;
  /** The account's default EBS encryption key, if it is a customer managed key. */
  readonly volumeKeyArn?: string;
}

const INSTANCE_TYPES = [
  "c7i.2xlarge",
  "c7i.4xlarge",
  "c7i.8xlarge",
  "c6i.8xlarge",
  "m7i.8xlarge",
  "c7g.8xlarge",
  "c8g.8xlarge",
];

/** The resources that Noisegate needs to run clusters in an account. Use one per stack. */
export class Noisegate extends Construct {
  /** Starts and stops clusters, for any job of the repository. */
  readonly role: iam.Role;
  /** Writes history, for jobs on the default branch only. */
  readonly historyRole: iam.Role;
  /** The permissions of `role`, to attach to users or to another CI system. */
  readonly developerPolicy: iam.ManagedPolicy;
  readonly bucket: s3.Bucket;

  constructor(scope: Construct, id: string, props: NoisegateProps) {
    super(scope, id);
    const { instanceTypes = INSTANCE_TYPES, imageSeries = "al2023-ami-kernel-6.12" } = props;
    const { maxNodes = 20, maxMinutes = 480, maxVolumeGib = 1000, maxVolumeIops = 32_000 } = props;
    for (const [name, cap] of Object.entries({ maxNodes, maxMinutes, maxVolumeGib, maxVolumeIops })) {
      if (!Number.isInteger(cap) || cap < 1) throw new Error(`${name} must be a whole number above zero.`);
    }
    const { defaultBranch = "main" } = props;
    if (/[*?]/.test(defaultBranch)) throw new Error("defaultBranch names one branch, with no wildcard.");
    const vpc = props.vpc ?? createVpc(this);
    const subnets = vpc.selectSubnets(props.subnets ?? selectEgressSubnets(vpc));
    const templates = {
      x86_64: createTemplate(this, imageSeries, "x86_64"),
      arm64: createTemplate(this, imageSeries, "arm64"),
    };
    this.bucket = createBucket(this);
    new Reaper(this, "Reaper", maxMinutes);

    const reading = policies.createReadStatements(this, this.bucket);
    const statements = [
      ...policies.createLaunchStatements(this, {
        vpc: vpc.vpcId,
        subnets: subnets.subnetIds,
        templates: Object.values(templates),
        instanceTypes,
        maxVolumeGib,
        maxVolumeIops,
      }),
      ...policies.createTerminateStatements(this),
      ...reading,
      policies.createBootstrapStatement(this.bucket),
      ...(props.volumeKeyArn ? [policies.createVolumeKeyStatement(this, props.volumeKeyArn)] : []),
    ];
    // These statements include every wildcard that the reaper and the history role use.
    acknowledgeWildcards(this, statements);
    this.developerPolicy = new iam.ManagedPolicy(this, "Clusters", {
      description: "Start and stop Noisegate clusters",
      statements,
    });
    const provider = createProvider(this, props.oidcProviderArn);
    this.role = new iam.Role(this, "Role", {
      assumedBy: createJobPrincipal(provider, props, "*"),
      managedPolicies: [this.developerPolicy],
    });
    this.historyRole = new iam.Role(this, "HistoryRole", {
      assumedBy: createJobPrincipal(provider, props, `ref:refs/heads/${defaultBranch}`),
    });
    for (const statement of [...reading, policies.createHistoryStatement(this.bucket)]) {
      this.historyRole.addToPrincipalPolicy(statement);
    }

    const outputs: Record<OutputName, string | number | boolean> = {
      format: STACK_FORMAT,
      role: this.role.roleArn,
      historyRole: this.historyRole.roleArn,
      developerPolicy: this.developerPolicy.managedPolicyArn,
      bucket: this.bucket.bucketName,
      subnets: subnets.subnetIds.join(","),
      publicAddresses: subnets.hasPublic,
      imageSeries,
      ...templates,
      instanceTypes: instanceTypes.join(","),
      maxNodes,
      maxMinutes,
    };
    for (const [name, key] of Object.entries(OUTPUTS)) {
      new CfnOutput(this, key, { key, value: String(outputs[name as OutputName]) });
    }
  }
}

function createBucket(scope: Construct): s3.Bucket {
  const bucket = new s3.Bucket(scope, "Bucket", {
    blockPublicAccess: s3.BlockPublicAccess.BLOCK_ALL,
    encryption: s3.BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    // The bucket may contain the only copy of the history.
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    lifecycleRules: [
      { prefix: PREFIXES.handOver, expiration: Duration.days(1) },
      { abortIncompleteMultipartUploadAfter: Duration.days(1) },
    ],
  });
  acknowledgeNagRule(
    bucket,
    "S1",
    "Access logs would need a second bucket, mostly to record a start's polling.",
  );
  return bucket;
}
