import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { EC2 } from "@aws-sdk/client-ec2";
import { Pricing } from "@aws-sdk/client-pricing";
import { S3 } from "@aws-sdk/client-s3";
import { ServiceQuotas } from "@aws-sdk/client-service-quotas";
import { SSM } from "@aws-sdk/client-ssm";
import { STS } from "@aws-sdk/client-sts";
import pRetry from "p-retry";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { hasErrorCode } from "./codes.ts";

export type Credentials = () => Promise<{
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}>;

export interface Aws {
  readonly cloudFormation: CloudFormation;
  readonly ec2: EC2;
  readonly s3: S3;
  readonly ssm: SSM;
  readonly pricing: Pricing;
  readonly quotas: ServiceQuotas;
  /** Creates a client with fresh credentials, since a presigned URL expires with the credentials that signed it. */
  createSigner(): S3;
}

// The SDK is bundled, so users cannot act on its Node version warning.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

/** The SDK's names for the STS error codes InvalidIdentityToken and IDPCommunicationError. */
const TOKEN_ERRORS = ["InvalidIdentityTokenException", "IDPCommunicationErrorException"];

const CLIENT_CONFIG = {
  maxAttempts: 6,
  requestHandler: { connectionTimeout: 10_000, requestTimeout: 90_000, throwOnRequestTimeout: true },
};

/** Options that are omitted are read from the environment, as in the AWS CLI. */
export function connectAws(options: { region?: string; credentials?: Credentials } = {}): Aws {
  const config = { ...CLIENT_CONFIG, ...options };
  return {
    cloudFormation: new CloudFormation(config),
    ec2: new EC2(config),
    s3: new S3(config),
    ssm: new SSM(config),
    // The Price List API in us-east-1 serves the prices of every region.
    pricing: new Pricing({ ...config, region: "us-east-1", maxAttempts: 2 }),
    quotas: new ServiceQuotas(config),
    // By default a presigned URL includes the checksum of an empty body, and S3 would reject the upload.
    createSigner: () => new S3({ ...config, requestChecksumCalculation: "WHEN_REQUIRED" }),
  };
}

/** Exchanges a new OIDC token for a session on each call, so credentials do not expire during a long queue wait. */
export function roleCredentials(options: {
  role: string;
  region: string;
  session: string;
  idToken: () => Promise<string>;
}): Credentials {
  const sts = new STS({ ...CLIENT_CONFIG, region: options.region });
  const assumeRole = async () =>
    sts.assumeRoleWithWebIdentity({
      RoleArn: options.role,
      RoleSessionName: options.session.slice(0, 64),
      WebIdentityToken: await options.idToken(),
    });
  return async () => {
    const { Credentials: session } = await pRetry(assumeRole, {
      retries: 11,
      minTimeout: 100,
      maxTimeout: 10_000,
      randomize: true,
      // STS intermittently fails to fetch GitHub's signing keys, and the SDK does not retry these errors.
      shouldRetry: ({ error }) => hasErrorCode(error, ...TOKEN_ERRORS),
    }).catch((error) => {
      if (hasErrorCode(error, ...TOKEN_ERRORS)) {
        throw new UserError(
          `STS repeatedly rejected the OIDC token for ${options.role}: ${getErrorMessage(error)}. Check that the account has an OIDC provider for token.actions.githubusercontent.com.`,
        );
      }
      if (!hasErrorCode(error, "AccessDenied")) throw error;
      throw new UserError(
        `AWS did not let this workflow assume ${options.role}: ${getErrorMessage(error)}. Check the stack's repository and repositoryId.`,
      );
    });
    return {
      accessKeyId: session?.AccessKeyId ?? "",
      secretAccessKey: session?.SecretAccessKey ?? "",
      sessionToken: session?.SessionToken,
      expiration: session?.Expiration,
    };
  };
}
