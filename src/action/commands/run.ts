import { measureCheckout } from "../measuring.ts";
import { publishResult } from "../publishing.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  await publishResult(step, await measureCheckout(step));
}
