import * as core from "@actions/core";
import { connectAws, roleCredentials } from "../ec2/aws.ts";
import { readConfigs } from "../ec2/configs.ts";
import { type ClusterRequest, clusterRequests } from "../ec2/requests.ts";
import type { StopOptions } from "../ec2/stop.ts";
import { Runners } from "../github/runners.ts";
import { createAppConnection } from "../github/runners-app.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { hashText } from "../util/hash.ts";
import { requireInput } from "./inputs.ts";
import { resolveBase } from "./session.ts";
import { connectStep, type Step } from "./step.ts";

/**
 * The options common to all EC2 commands. Every job and attempt of a workflow run computes the same run name.
 */
export function connectCloud(step: Step): StopOptions {
  const { inputs } = step;
  const { role, stack } = inputs;
  const region = requireInput(inputs, "region");
  const gate = hashText(inputs.name, 8);
  const run = `gh-${process.env.GITHUB_RUN_ID}-${gate}`;
  const getIdToken = (): Promise<string> => core.getIDToken("sts.amazonaws.com");
  const credentials = role ? roleCredentials({ role, region, session: run, idToken: getIdToken }) : undefined;
  const onStep = (text: string): void => core.info(escapeTerminalText(text));
  return { aws: connectAws({ region, credentials }), stack, run, runners: connectRunners(step), onStep };
}

function connectRunners(step: Step): Runners | undefined {
  const { appId, runnerToken } = step.inputs;
  const connectWithToken = (token: string) => {
    core.setSecret(token);
    return connectStep(step, token);
  };
  if (appId) {
    return new Runners(
      createAppConnection(
        { appId, privateKey: requireInput(step.inputs, "appPrivateKey") },
        connectWithToken,
      ),
    );
  }
  if (!runnerToken) return undefined;
  const github = connectWithToken(runnerToken);
  return new Runners(() => github);
}

/** The clusters for the checkout's tasks, with the base's sizes and settings. */
export async function getRequestedClusters(step: Step): Promise<ClusterRequest[]> {
  const { inputs, cwd, signal } = step;
  const base = await resolveBase(step);
  return clusterRequests(
    await readConfigs({ cwd, config: inputs.config, base, policy: "base", signal }),
    inputs,
  );
}
