import { type aws_iam as iam, Stack, Validations } from "aws-cdk-lib";
import type { Construct } from "constructs";

/** Records why a cdk-nag rule does not apply, for users who run cdk-nag over their app. */
export function acknowledgeNagRule(scope: Construct, rule: string, reason: string): void {
  Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}

const WILDCARD_REASONS: readonly [RegExp, string][] = [
  [/^\*$/, "These calls only read, and AWS cannot limit them by resource."],
  [/:ec2:.*\*$/, "These are made for each run, so tags and conditions limit them in place of ids."],
  [
    /\/(runs|queue|history|service|noisegate)\/\*$/,
    "It is one prefix, under which names are not known in advance.",
  ],
];

/** cdk-nag requires a reason for each wildcard resource. A wildcard that is not in WILDCARD_REASONS remains a finding. */
export function acknowledgeWildcards(scope: Construct, statements: readonly iam.PolicyStatement[]): void {
  for (const resource of new Set(statements.flatMap((statement) => statement.resources))) {
    const name = formatExpression(Stack.of(scope).resolve(resource));
    const reason = WILDCARD_REASONS.find(([pattern]) => pattern.test(name))?.[1];
    if (reason) acknowledgeNagRule(scope, `IAM5[Resource::${name}]`, reason);
  }
}

type Expression = string | { Ref?: string; "Fn::GetAtt"?: string[]; "Fn::Join"?: [string, Expression[]] };

/** Formats a CloudFormation expression as it appears in a cdk-nag finding ID. */
function formatExpression(value: Expression): string {
  if (typeof value === "string") return value;
  const join = value["Fn::Join"];
  return join
    ? join[1].map(formatExpression).join(join[0])
    : `<${value.Ref ?? value["Fn::GetAtt"]?.join(".")}>`;
}
