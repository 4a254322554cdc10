import { aws_ec2 as ec2 } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { type Architecture, DEFAULT_VOLUME } from "../src/config/ec2-constants.ts";
import { DATA_DEVICE } from "../src/ec2/names.ts";
import { getImageParameterName } from "../src/ec2/outputs.ts";

/** Creates a launch template without an instance profile, so nodes have no AWS permissions. Returns its ID. */
export function createTemplate(scope: Construct, series: string, architecture: Architecture): string {
  return new ec2.CfnLaunchTemplate(scope, `Template-${architecture}`, {
    launchTemplateData: {
      imageId: `resolve:ssm:${getImageParameterName(series, architecture)}`,
      instanceInitiatedShutdownBehavior: "terminate",
      metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
      blockDeviceMappings: [
        {
          deviceName: DATA_DEVICE,
          ebs: {
            volumeType: DEFAULT_VOLUME.type,
            volumeSize: DEFAULT_VOLUME.size,
            iops: DEFAULT_VOLUME.iops,
            encrypted: true,
            deleteOnTermination: true,
          },
        },
      ],
    },
  }).ref;
}
