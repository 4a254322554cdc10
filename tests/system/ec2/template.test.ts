import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { App, aws_ec2 as ec2, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { AwsSolutionsChecks } from "cdk-nag";
import { Noisegate } from "noisegate/cdk";
import { expect, test } from "vitest";
import { REPOSITORY, SIX_ZONES, synthesizeAssembly, synthesizeTemplate } from "../../support/aws/template.ts";
import { createTempDirectory, TOOLS } from "../../support/paths.ts";

function createApp(props = (_stack) => ({}), env = undefined) {
  const app = new App({ outdir: createTempDirectory() });
  const stack = new Stack(app, "Perf", { env });
  new Noisegate(stack, "Gate", { ...REPOSITORY, ...props(stack) });
  return { app, stack };
}

const createCustomNetworkProps = (stack) => ({
  vpc: ec2.Vpc.fromVpcAttributes(stack, "Own", {
    vpcId: "vpc-0123456789abcdef0",
    availabilityZones: ["eu-west-1a"],
    privateSubnetIds: ["subnet-0123456789abcdef0"],
    privateSubnetRouteTableIds: ["rtb-0123456789abcdef0"],
  }),
  oidcProviderArn: "arn:aws:iam::111122223333:oidc-provider/token.actions.githubusercontent.com",
  volumeKeyArn: "arn:aws:kms:eu-west-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab",
});
const IRELAND = { account: "111122223333", region: "eu-west-1" };

test("the templates pass cfn-lint", () => {
  const templates = [
    synthesizeTemplate({}, { CDK_VALIDATION: "true" }),
    JSON.stringify(Template.fromStack(createApp(createCustomNetworkProps, IRELAND).stack)),
  ];
  const files = templates.map((template) => {
    const file = join(createTempDirectory(), "template.json");
    writeFileSync(file, template);
    return file;
  });
  expect(String(execFileSync(join(TOOLS, "aws/bin/cfn-lint"), files))).toBe("");
});

test("the construct passes cdk-nag, which still reports other resources in the stack", () => {
  const listViolatedRules = ({ app }) =>
    new AwsSolutionsChecks(app).validateScope(app).violations.map(({ ruleName }) => ruleName);
  expect(listViolatedRules(createApp())).toEqual([]);
  const { app, stack } = createApp(createCustomNetworkProps, IRELAND);
  expect(listViolatedRules({ app })).toEqual([]);
  new ec2.Vpc(stack, "Unlogged");
  expect(listViolatedRules({ app })).toContain("AwsSolutions-VPC7");
});

test("the bundled app needs no bootstrap, fits an inline deploy in six zones, and has nothing billed by the hour", () => {
  // The CDK CLI enables metadata.
  const context = { ...SIX_ZONES.context, "aws:cdk:enable-path-metadata": true };
  const { template: text, manifest } = synthesizeAssembly(context, SIX_ZONES.env);
  expect(JSON.stringify(manifest.artifacts.Noisegate)).not.toMatch(/role|asset|bootstrap/i);
  const { Resources, Parameters, Rules } = JSON.parse(text);
  const types = Object.values(Resources).map(({ Type }) => Type);
  expect([Parameters, Rules]).toEqual([undefined, undefined]);
  expect(text.length).toBeLessThan(51_200);
  expect(types.filter((type) => type === "AWS::EC2::Subnet")).toHaveLength(6);
  expect(types.filter((type) => /NatGateway|Instance|EIP|Endpoint|SecurityGroup|Custom/.test(type))).toEqual(
    [],
  );
});

test("nodes need IMDSv2, terminate on shutdown and have no role, and only bootstrap objects expire", () => {
  const template = Template.fromStack(createApp().stack);
  const launches = Object.values(template.findResources("AWS::EC2::LaunchTemplate"));
  expect(launches.map(({ Properties }) => Properties.LaunchTemplateData)).toEqual(
    ["x86_64", "arm64"].map((architecture) => ({
      ImageId: `resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-6.12-${architecture}`,
      InstanceInitiatedShutdownBehavior: "terminate",
      MetadataOptions: expect.objectContaining({ HttpTokens: "required" }),
      BlockDeviceMappings: [
        { DeviceName: "/dev/sdf", Ebs: expect.objectContaining({ VolumeType: "io2", Encrypted: true }) },
      ],
    })),
  );
  const [bucket] = Object.values(template.findResources("AWS::S3::Bucket"));
  const expiring = bucket.Properties.LifecycleConfiguration.Rules.filter((rule) => rule.ExpirationInDays);
  expect(expiring.map(({ Prefix }) => Prefix)).toEqual(["runs/"]);
  expect(bucket.DeletionPolicy).toMatch(/^Retain/);
});

test("the user's own VPC and provider are used as they are", () => {
  const template = Template.fromStack(createApp(createCustomNetworkProps, IRELAND).stack);
  for (const type of ["AWS::EC2::VPC", "AWS::IAM::OIDCProvider"]) template.resourceCountIs(type, 0);
  template.hasOutput("NoisegateSubnets", { Value: "subnet-0123456789abcdef0" });
  template.hasOutput("NoisegatePublicAddresses", { Value: "false" });
});

test("neither a redeploy nor the deletion of the stack can delete the account's OIDC provider", () => {
  const synthesizeProvider = (context) =>
    JSON.parse(synthesizeTemplate(context)).Resources.NoisegateGitHubDC1C2BD2;
  expect(synthesizeProvider({})).toMatchObject({
    Type: "AWS::IAM::OIDCProvider",
    DeletionPolicy: "RetainExceptOnCreate",
    UpdateReplacePolicy: "Retain",
  });
  // CloudFormation deletes a logical ID that leaves the template, but rejects an update that changes its type.
  const oidcProviderArn = `arn:aws:iam::${IRELAND.account}:oidc-provider/token.actions.githubusercontent.com`;
  expect(synthesizeProvider({ oidcProviderArn }).Type).toBe("AWS::CloudFormation::WaitConditionHandle");
});

test("nodes use a VPC's public subnets, and a VPC with only isolated subnets is rejected", () => {
  const createSubnetProps =
    (...kinds) =>
    (stack) => ({
      vpc: ec2.Vpc.fromVpcAttributes(stack, "Own", {
        vpcId: "vpc-1",
        availabilityZones: ["eu-west-1a"],
        ...Object.fromEntries(
          kinds.flatMap((kind) => [
            [`${kind}SubnetIds`, [`subnet-${kind}`]],
            [`${kind}SubnetRouteTableIds`, ["rtb-1"]],
          ]),
        ),
      }),
    });
  const template = Template.fromStack(createApp(createSubnetProps("isolated", "public"), IRELAND).stack);
  template.hasOutput("NoisegateSubnets", { Value: "subnet-public" });
  template.hasOutput("NoisegatePublicAddresses", { Value: "true" });
  expect(() => createApp(createSubnetProps("isolated"), IRELAND)).toThrow("reach the internet");
});

test("an overly permissive, missing or misspelled setting is rejected", () => {
  expect(() => createApp(() => ({ repository: "acme/*" }))).toThrow("owner/name");
  expect(() => createApp(() => ({ repositoryId: "*" }))).toThrow("gh api repos/acme/db");
  expect(() => createApp(() => ({ defaultBranch: "*" }))).toThrow("defaultBranch");
  expect(() => createApp(() => ({ maxNodes: 0 }))).toThrow("maxNodes");
  expect(() => synthesizeTemplate({ repositoryId: undefined })).toThrow("add -c repositoryId=");
  expect(() => synthesizeTemplate({ maxNode: "4" })).toThrow(/"maxNode".*maxNodes/);
});
