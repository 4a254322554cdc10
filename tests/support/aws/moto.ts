import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { EC2 } from "@aws-sdk/client-ec2";
import { S3 } from "@aws-sdk/client-s3";
import { OUTPUTS } from "../../../src/ec2/outputs.ts";
import { TOOLS } from "../paths.ts";
import { createGaps } from "./moto-gaps.ts";
import { createScriptedNodes } from "./scripted-nodes.ts";
import { synthesizeTemplate } from "./template.ts";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const KEYS = { accessKeyId: "testing", secretAccessKey: "testing" };

/**
 * moto with the stack deployed, behind a proxy that records calls and fills its gaps. It needs the install group
 * `ec2`. Give `env` to the CLI or the action. `nodes` stands for the instances: by default each says at once that
 * it is ready; `createSandboxedNodes` boots them for real. `host` is an address of this machine that they reach.
 */
export async function startAws({ host = "127.0.0.1", nodes = createScriptedNodes(), context = {} } = {}) {
  const moto = spawn(
    "setpriv",
    ["--pdeathsig", "KILL", join(TOOLS, "aws/bin/moto_server"), "-H", "127.0.0.1", "-p", "0"],
    {
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const template = synthesizeTemplate(context);
  const port = await new Promise((resolve, reject) => {
    let log = "";
    moto.on("exit", () => reject(new Error(`moto ended: ${log}`)));
    moto.stderr.on("data", (text) => {
      log = `${log}${text}`.slice(-4000);
      const found = /Running on http:\/\/127.0.0.1:(\d+)/.exec(log);
      if (found) resolve(found[1]);
    });
  });

  const gaps = createGaps(nodes);
  const calls = [];
  const proxy = createServer(async (incoming, response) => {
    const body = await buffer(incoming);
    const isQuery = incoming.headers["content-type"]?.startsWith("application/x-www-form-urlencoded");
    const params = new URLSearchParams(isQuery ? String(body) : "");
    const operation =
      params.get("Action") ?? incoming.headers["x-amz-target"]?.split(".")[1] ?? `S3 ${incoming.method}`;
    const call = { operation, params, body, url: incoming.url, headers: incoming.headers };
    calls.push({ ...call, params: new URLSearchParams(params) });
    const forwardRequest = async () => {
      const sent = isQuery ? Buffer.from(String(params)) : body;
      const { expect: _, ...headers } = { ...incoming.headers, "content-length": sent.length };
      const request = httpRequest({
        host: "127.0.0.1",
        port,
        path: incoming.url,
        method: incoming.method,
        headers,
      });
      const [answer] = await once(request.end(sent), "response");
      return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
    };
    const answer = await (aws.intercept(call) ??
      gaps.answer(call, forwardRequest).catch((error) => ({ status: 400, body: error.stack })));
    const { status = 200, headers: { "content-length": _, ...headers } = {} } = answer;
    response.writeHead(status, headers).end(answer.body);
  });
  await once(proxy.listen(0, host), "listening");
  const endpoint = `http://${host}:${proxy.address().port}`;
  const config = { endpoint, region: "us-east-1", credentials: KEYS };
  const [cloudFormation, ec2, s3] = [new CloudFormation(config), new EC2(config), new S3(config)];

  const aws = {
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_REGION: config.region,
      AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    },
    ec2,
    template,
    /** `{ operation, params, url }` of each call, in order. */
    calls,
    /** The stack's outputs, by the keys of `OUTPUTS`. */
    outputs: {},
    /** Replace it to inject a fault: return `{ status, body }`, such as `createEc2Error` gives. */
    intercept: (_call) => undefined,
    /** Every instance, volume, group, bootstrap object and ticket that runs have leaked. */
    async listRemainingResources() {
      const Filters = [{ Name: "tag-key", Values: ["noisegate:run"] }];
      const Bucket = aws.outputs.bucket;
      const instances = (await ec2.describeInstances({ Filters })).Reservations.flatMap(
        (one) => one.Instances,
      );
      const queue = await s3.getObject({ Bucket, Key: "queue/tickets.json" }).catch(() => undefined);
      return [
        ...instances.filter(({ State }) => State.Name !== "terminated").map(({ InstanceId }) => InstanceId),
        ...(await ec2.describeVolumes({ Filters })).Volumes.map(({ VolumeId }) => VolumeId),
        ...(await ec2.describeSecurityGroups({ Filters })).SecurityGroups.map(({ GroupId }) => GroupId),
        ...gaps.placementGroups.keys(),
        ...((await s3.listObjectsV2({ Bucket, Prefix: "runs/" })).Contents ?? []).map(({ Key }) => Key),
        ...JSON.parse((await queue?.Body.transformToString()) ?? "[]").map(({ run }) => `ticket ${run}`),
      ];
    },
    async close() {
      await nodes.close();
      proxy.close();
      proxy.closeAllConnections();
      moto.kill("SIGKILL");
    },
  };
  await cloudFormation.createStack({
    StackName: "Noisegate",
    TemplateBody: template,
    Capabilities: ["CAPABILITY_IAM"],
  });
  const [{ Outputs }] = (await cloudFormation.describeStacks({ StackName: "Noisegate" })).Stacks;
  for (const [name, key] of Object.entries(OUTPUTS)) {
    aws.outputs[name] = Outputs.find(({ OutputKey }) => OutputKey === key)?.OutputValue;
  }
  return aws;
}
