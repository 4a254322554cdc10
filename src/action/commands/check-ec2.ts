import * as core from "@actions/core";
import { checkSetUp } from "../../ec2/check.ts";
import { renderSetupChecks } from "../../ec2/render.ts";
import { UserError } from "../../util/errors.ts";
import { connectCloud, getRequestedClusters } from "../cloud.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  const findings = await checkSetUp({ ...connectCloud(step), clusters: await getRequestedClusters(step) });
  core.info(renderSetupChecks(findings));
  const failed = findings.filter(({ ok }) => !ok).map(({ name, detail }) => `${name}: ${detail}`);
  if (failed.length > 0) throw new UserError(failed.join("\n"));
}
