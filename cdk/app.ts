import { App, aws_ec2 as ec2, LegacyStackSynthesizer, Stack } from "aws-cdk-lib";
import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { DEFAULT_STACK } from "../src/ec2/names.ts";
import { Noisegate } from "./noisegate.ts";

const text = z.coerce.string().min(1).optional();
const count = z.coerce.number().optional();
const list = z
  .string()
  .transform((items) => items.split(",").map((item) => item.trim()))
  .optional();

/** The bundled app reads the construct's props from CDK context: `cdk deploy -c name=value`. */
const contextSchema = z.object({
  repository: z.string("add -c repository=OWNER/NAME"),
  repositoryId: z.union([z.string(), z.number()], "add -c repositoryId=$(gh api repos/OWNER/NAME --jq .id)"),
  stack: text,
  defaultBranch: text,
  workflows: list,
  oidcProviderArn: text,
  vpcId: text,
  instanceTypes: list,
  imageSeries: text,
  maxNodes: count,
  maxMinutes: count,
  maxVolumeGib: count,
  maxVolumeIops: count,
  volumeKeyArn: text,
});

function exitWithError(message: string): never {
  console.error(message);
  process.exit(1);
}

const app = new App({ analyticsReporting: false });
const rawContext = app.node.getAllContext();
const context = contextSchema.safeParse(rawContext);
if (!context.success) exitWithError(z.prettifyError(context.error));
// A misspelled key would silently select the default. The CDK adds arbitrary keys, so only near matches are rejected.
const settings = Object.keys(contextSchema.shape);
for (const key of Object.keys(rawContext).filter((key) => !settings.includes(key))) {
  const suggestion = settings.find((setting) => distance(key.toLowerCase(), setting.toLowerCase()) <= 1);
  if (suggestion) exitWithError(`There is no setting "${key}". Did you mean ${suggestion}?`);
}
const { stack: name = DEFAULT_STACK, vpcId, ...props } = context.data;
const stack = new Stack(app, name, {
  description: "Ephemeral, tuned EC2 clusters for Noisegate",
  // Set by the CDK CLI. With them the VPC spans every availability zone, and without them two.
  env: { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION },
  // The only synthesizer that works without `cdk bootstrap`. BootstraplessSynthesizer still assumes the bootstrap roles.
  synthesizer: new LegacyStackSynthesizer(),
});
new Noisegate(stack, "Noisegate", {
  ...props,
  vpc: vpcId === undefined ? undefined : ec2.Vpc.fromLookup(stack, "Vpc", { vpcId }),
});
app.synth();
