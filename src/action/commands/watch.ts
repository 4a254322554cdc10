import * as core from "@actions/core";
import { PICKUP_TIMEOUT_MINUTES, watchQueue } from "../../github/queued-jobs.ts";
import { UserError } from "../../util/errors.ts";
import { escapeTerminalText } from "../../util/escape.ts";
import { requireInput } from "../inputs.ts";
import { tryGitHubRequest } from "../publishing.ts";
import { connectStep, type Step } from "../step.ts";

/** Succeeds even if a driver is lost. The workflow cancels that job, which a read-only token cannot do. */
export async function executeCommand(step: Step): Promise<void> {
  const { inputs, context, signal } = step;
  if (inputs.labels.length === 0) throw new UserError('The command "watch" needs the input "labels".');
  const github = await connectStep(step, requireInput(inputs, "token"));
  const untaken = await tryGitHubRequest("watch for a lost driver", "actions: read", () =>
    watchQueue(github, context.run, inputs.labels, signal),
  );
  const { lost = [], unseen = [] } = untaken ?? {};
  for (const label of unseen)
    core.warning(escapeTerminalText(`No job of this run asked for the runner ${label}.`));
  for (const label of lost)
    core.error(
      escapeTerminalText(`The runner ${label} has not taken its job in ${PICKUP_TIMEOUT_MINUTES} minutes.`),
    );
  if (lost.length > 0) core.setOutput("lost", lost);
}
