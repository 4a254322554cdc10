import { aws_ec2 as ec2 } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { acknowledgeNagRule } from "./acknowledge.ts";

/** Uses public subnets to avoid the cost of a NAT gateway. Security groups block inbound traffic. */
export function createVpc(scope: Construct): ec2.IVpc {
  const vpc = new ec2.Vpc(scope, "Vpc", {
    maxAzs: 6,
    natGateways: 0,
    subnetConfiguration: [
      { name: "Nodes", subnetType: ec2.SubnetType.PUBLIC, cidrMask: 20, mapPublicIpOnLaunch: false },
    ],
    // Restricting the default security group needs a custom resource, and the role cannot launch into that group.
    restrictDefaultSecurityGroup: false,
  });
  acknowledgeNagRule(
    vpc,
    "VPC7",
    "Flow logs of benchmark traffic would be billed by the gigabyte and tell nothing.",
  );
  return vpc;
}

/** The CDK's default prefers isolated subnets to public ones, but nodes need egress to boot. */
export function selectEgressSubnets(vpc: ec2.IVpc): ec2.SubnetSelection {
  if (vpc.privateSubnets.length > 0) return { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS };
  if (vpc.publicSubnets.length > 0) return { subnetType: ec2.SubnetType.PUBLIC };
  throw new Error(
    "No subnet of the VPC is known to reach the internet. Use another VPC, or name some in the construct's `subnets`.",
  );
}
