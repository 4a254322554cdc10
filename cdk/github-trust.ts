import { CfnWaitConditionHandle, aws_iam as iam, RemovalPolicy } from "aws-cdk-lib";
import type { Construct } from "constructs";

const ISSUER = "token.actions.githubusercontent.com";
const AUDIENCE = "sts.amazonaws.com";
/** Determines the logical ID, which must match that of deployed stacks. */
const PROVIDER_ID = "GitHub";

export interface GitHubRepository {
  /** `owner/name`, in the case that GitHub shows. */
  readonly repository: string;
  /** From `gh api repos/OWNER/NAME --jq .id`. Unlike a name, an ID cannot be reused by another owner. */
  readonly repositoryId: string | number;
  /** Only these workflows may assume the roles: patterns for the `job_workflow_ref` claim. Default: any. */
  readonly workflows?: readonly string[];
}

/** Returns `existingArn`, or the ARN of a new OIDC provider. Other roles in the account may share either one. */
export function createProvider(scope: Construct, existingArn: string | undefined): string {
  if (existingArn !== undefined) {
    // If the deployed stack owns the provider without a retain policy, removing it from the template would delete it.
    // CloudFormation rejects a change of resource type, so this placeholder with the same logical ID blocks that update.
    new CfnWaitConditionHandle(scope, PROVIDER_ID);
    return existingArn;
  }
  const provider = new iam.CfnOIDCProvider(scope, PROVIDER_ID, {
    url: `https://${ISSUER}`,
    clientIdList: [AUDIENCE],
  });
  provider.applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);
  return provider.ref;
}

/** Trusts the repository's jobs whose subject ends in `context`, such as `*` or `ref:refs/heads/main`. */
export function createJobPrincipal(
  provider: string,
  source: GitHubRepository,
  context: string,
): iam.IPrincipal {
  const { repository, repositoryId, workflows } = source;
  const [, owner, name] = /^([\w.-]+)\/([\w.-]+)$/.exec(repository) ?? [];
  if (!name) throw new Error(`Write repository as owner/name, not "${repository}".`);
  if (!/^\d+$/.test(String(repositoryId))) {
    throw new Error(`repositoryId is the number that \`gh api repos/${repository} --jq .id\` prints.`);
  }
  return new iam.WebIdentityPrincipal(provider, {
    StringEquals: { [`${ISSUER}:aud`]: AUDIENCE, [`${ISSUER}:repository_id`]: String(repositoryId) },
    StringLike: {
      // The subject claim of newer repositories includes the owner and repository IDs.
      [`${ISSUER}:sub`]: [
        `repo:${repository}:${context}`,
        `repo:${owner}@*/${name}@${repositoryId}:${context}`,
      ],
      ...(workflows ? { [`${ISSUER}:job_workflow_ref`]: workflows } : {}),
    },
  });
}
