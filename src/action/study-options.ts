import type { StudyOptions } from "../commands/study/live.ts";
import { UserError } from "../util/errors.ts";
import { createCommonOptions } from "./session.ts";
import type { Step } from "./step.ts";

/** On these events the checkout is a branch of the repository itself, chosen by someone who may push. */
const TRUSTED_EVENTS = ["workflow_dispatch", "schedule", "push"];

/** With a `region`, the study is on EC2. */
export async function createStudyOptions(step: Step): Promise<StudyOptions> {
  const { inputs, context } = step;
  const { variants, sshFrom } = inputs;
  const options = { ...createCommonOptions(step), variants };
  if (!inputs.role && !inputs.region) return options;
  if (!TRUSTED_EVENTS.includes(context.event)) {
    throw new UserError(
      `A study on EC2 builds the checkout in the job that holds the AWS role, so it does not run on ${context.event}. Use ${TRUSTED_EVENTS.join(", ")}.`,
    );
  }
  const { aws, stack, run } = (await import("./cloud.ts")).connectCloud(step);
  const { createClusterProvider } = await import("../ec2/study-clusters.ts");
  return { ...options, cloud: createClusterProvider({ aws, stack, run, sshFrom }) };
}
