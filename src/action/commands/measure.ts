import { measureCheckout } from "../measuring.ts";
import { reportResult } from "../results.ts";
import type { Step } from "../step.ts";

/** Succeeds with any verdict, since only the step that publishes can know whether it was accepted. */
export async function executeCommand(step: Step): Promise<void> {
  await reportResult(step, await measureCheckout(step));
  step.signal.throwIfAborted();
}
