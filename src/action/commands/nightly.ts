import * as core from "@actions/core";
import { createMeasurer } from "../../commands/history/measurer.ts";
import { runNightly } from "../../commands/history/nightly.ts";
import { openProject } from "../../commands/history/project.ts";
import { createDirectoryStore } from "../../commands/history/stores/directory.ts";
import { renderTerminal } from "../../report/terminal.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { hideToken } from "../hide-token.ts";
import { requireInput } from "../inputs.ts";
import { createProjectOptions } from "../project.ts";
import { createCommonOptions } from "../session.ts";
import type { Step } from "../step.ts";

/** Only reads the history, since it runs the workloads. It fails only when it cannot measure. */
export async function executeCommand(step: Step): Promise<void> {
  const { inputs, signal } = step;
  const { token, shard } = inputs;
  if (token) await hideToken(token);
  const options = createCommonOptions(step);
  const { result } = await runNightly({
    project: await openProject(createProjectOptions(step)),
    measure: createMeasurer({ ...options, shard }),
    reference: inputs.base,
    outbox: createDirectoryStore(requireInput(inputs, "outbox")),
    signal,
    onStep: options.progress.step,
  });
  core.info(renderTerminal(result, { colour: true }));
  if (result.error) process.exitCode = EXIT_CODES.error;
}
