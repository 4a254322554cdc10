import type { Architecture } from "../config/ec2-constants.ts";

/** Increment this when `start` becomes incompatible with previously deployed stacks. */
export const STACK_FORMAT = "1";

/** The CloudFormation output names, which are the stack's entire interface to its clients. */
export const OUTPUTS = {
  format: "NoisegateFormat",
  role: "NoisegateRole",
  historyRole: "NoisegateHistoryRole",
  developerPolicy: "NoisegateDeveloperPolicy",
  bucket: "NoisegateBucket",
  subnets: "NoisegateSubnets",
  publicAddresses: "NoisegatePublicAddresses",
  imageSeries: "NoisegateImageSeries",
  x86_64: "NoisegateTemplateX64",
  arm64: "NoisegateTemplateArm64",
  instanceTypes: "NoisegateInstanceTypes",
  maxNodes: "NoisegateMaxNodes",
  maxMinutes: "NoisegateMaxMinutes",
} as const;
export type OutputName = keyof typeof OUTPUTS;

/** The public SSM parameter that names the newest image of a series of Amazon Linux. */
export function getImageParameterName(series: string, architecture: Architecture): string {
  return `/aws/service/ami-amazon-linux-latest/${series}-${architecture}`;
}
