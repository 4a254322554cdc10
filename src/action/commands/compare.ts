import { compare } from "../../commands/compare/compare.ts";
import { loadConfig } from "../../config/load.ts";
import { catchAsErrorResult } from "../../result/create-result.ts";
import { writeResult } from "../../result/file.ts";
import { formatPercent } from "../../util/format.ts";
import { requireInput } from "../inputs.ts";
import { publishResult } from "../publishing.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  const { inputs } = step;
  const { format, threshold } = inputs;
  const [base, patch] = [requireInput(inputs, "baseFile"), requireInput(inputs, "patchFile")];
  const flags = Object.entries({
    config: inputs.config,
    format,
    threshold: threshold && formatPercent(threshold),
  });
  const command = [
    "noisegate",
    "compare",
    base,
    patch,
    ...flags.flatMap(([name, value]) => (value ? [`--${name}`, value] : [])),
  ];
  const result = await catchAsErrorResult(async () => {
    // The checkout's config is the patch's, so it is used only where the workflow names it.
    const config = inputs.config === undefined ? undefined : await loadConfig(inputs.config);
    return compare({ base, patch, config, format, threshold, command });
  });
  await writeResult(step.resultPath, result);
  await publishResult(step, result);
}
