import { takeSnapshot } from "../../commands/history/snapshot.ts";
import { requireArtifactName, requireInput } from "../inputs.ts";
import { createProjectOptions } from "../project.ts";
import type { Step } from "../step.ts";

export function executeCommand(step: Step): Promise<void> {
  requireArtifactName(step.inputs);
  return takeSnapshot(createProjectOptions(step), requireInput(step.inputs, "snapshot"));
}
