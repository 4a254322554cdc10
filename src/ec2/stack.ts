import type { Architecture } from "../config/ec2-constants.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import type { Aws } from "./aws.ts";
import { hasErrorCode, ignoreErrorCodes } from "./codes.ts";
import { OUTPUTS, type OutputName, STACK_FORMAT } from "./outputs.ts";

export interface Stack {
  readonly name: string;
  readonly region: string;
  readonly bucket: string;
  readonly subnets: string[];
  readonly publicAddresses: boolean;
  readonly imageSeries: string;
  readonly templates: Readonly<Record<Architecture, string>>;
  readonly instanceTypes: readonly string[];
  /** The maximum number of live nodes across all runs. */
  readonly maxNodes: number;
  readonly maxMinutes: number;
}

export async function readStack({ cloudFormation }: Aws, name: string): Promise<Stack> {
  const region = await cloudFormation.config.region().catch(() => {
    throw new UserError("Name the stack's AWS region, with --region or AWS_REGION.");
  });
  const response = await cloudFormation
    .describeStacks({ StackName: name })
    .catch(ignoreErrorCodes("ValidationError"))
    .catch((error) => {
      if (!hasErrorCode(error, "AccessDenied", "CredentialsProviderError", "ExpiredToken")) throw error;
      throw new UserError(
        `Cannot read the stack ${name} in ${region}. Check its name and region, and that you are signed in to AWS with its role or developer policy. ${getErrorMessage(error)}`,
      );
    });
  const found = response?.Stacks?.[0];
  if (!found) throw new UserError(`There is no stack ${name} in ${region}. Deploy it, or name another.`);
  const getOutput = (key: OutputName): string =>
    found.Outputs?.find(({ OutputKey }) => OutputKey === OUTPUTS[key])?.OutputValue ?? "";
  if (getOutput("format") !== STACK_FORMAT) {
    throw new UserError(
      `The stack ${name} (${found.StackStatus}) was not deployed by this version of Noisegate. Deploy it again.`,
    );
  }
  return {
    name,
    region,
    bucket: getOutput("bucket"),
    subnets: getOutput("subnets").split(","),
    publicAddresses: getOutput("publicAddresses") === "true",
    imageSeries: getOutput("imageSeries"),
    templates: { x86_64: getOutput("x86_64"), arm64: getOutput("arm64") },
    instanceTypes: getOutput("instanceTypes").split(","),
    maxNodes: Number(getOutput("maxNodes")),
    maxMinutes: Number(getOutput("maxMinutes")),
  };
}
