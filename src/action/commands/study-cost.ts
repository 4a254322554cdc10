import * as core from "@actions/core";
import { quoteStudy } from "../../commands/study/live.ts";
import { renderSectionsAsMarkdown, renderSectionsAsText } from "../../report/sections.ts";
import { requireInput } from "../inputs.ts";
import type { Step } from "../step.ts";
import { createStudyOptions } from "../study-options.ts";

export async function executeCommand(step: Step): Promise<void> {
  requireInput(step.inputs, "region");
  const lines = await quoteStudy(await createStudyOptions(step), step.inputs.aa);
  const sections = [{ title: "What the study costs", lines }];
  core.info(renderSectionsAsText(sections));
  await core.summary.addRaw(renderSectionsAsMarkdown(sections)).write();
}
