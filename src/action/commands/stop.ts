import * as core from "@actions/core";
import { stop } from "../../ec2/stop.ts";
import { describeCost } from "../../result/describe-cost.ts";
import { connectCloud } from "../cloud.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  const cost = await stop(connectCloud(step));
  core.info(cost ? `Stopped: ${describeCost(cost)}` : "EC2 lists no node of this run.");
  if (cost) core.setOutput("cost", cost);
}
