import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import {
  Duration,
  aws_events as events,
  aws_iam as iam,
  aws_lambda as lambda,
  aws_logs as logs,
  RemovalPolicy,
  Stack,
  aws_events_targets as targets,
} from "aws-cdk-lib";
import { Construct } from "constructs";
import { acknowledgeNagRule } from "./acknowledge.ts";
import { createTerminateStatements } from "./policies.ts";

/** A Lambda function that deletes resources whose deadline tag has passed, every five minutes. */
export class Reaper extends Construct {
  constructor(scope: Construct, id: string, maxMinutes: number) {
    super(scope, id);
    const logGroup = new logs.LogGroup(this, "Logs", {
      retention: logs.RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const logging = new iam.PolicyStatement({
      actions: ["logs:CreateLogStream", "logs:PutLogEvents"],
      resources: [logGroup.logGroupArn],
    });
    const role = new iam.Role(this, "Role", {
      assumedBy: new iam.ServicePrincipal("lambda.amazonaws.com"),
      inlinePolicies: {
        Reap: new iam.PolicyDocument({ statements: [...createTerminateStatements(this), logging] }),
      },
    });
    const handler = new lambda.Function(this, "Function", {
      // Inline code needs no CDK bootstrap. The Lambda runtime provides the AWS SDK.
      code: lambda.Code.fromInline(readFileSync(createRequire(import.meta.url).resolve("#reaper"), "utf8")),
      handler: "index.handler",
      runtime: lambda.Runtime.NODEJS_24_X,
      memorySize: 512,
      timeout: Duration.minutes(2),
      environment: { STACK: Stack.of(this).stackName, MAX_MINUTES: String(maxMinutes) },
      role,
      logGroup,
    });
    // The role reference already implies this dependency, and cfn-lint reports the duplicate (W3005).
    (handler.node.defaultChild as lambda.CfnFunction).addDeletionOverride("DependsOn");
    new events.Rule(this, "Schedule", {
      schedule: events.Schedule.rate(Duration.minutes(5)),
      targets: [new targets.LambdaFunction(handler)],
    });
    acknowledgeNagRule(handler, "L1", "The runtime is pinned to the one that the reaper is written for.");
  }
}
