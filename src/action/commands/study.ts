import * as core from "@actions/core";
import { studyGate } from "../../commands/study/gate-rates.ts";
import { study } from "../../commands/study/live.ts";
import { renderStudyHtml } from "../../report/html/study-page.ts";
import { renderSectionsAsMarkdown, renderSectionsAsText } from "../../report/sections.ts";
import { createStudySections } from "../../report/study.ts";
import { serializeResult } from "../../result/file.ts";
import { UserError } from "../../util/errors.ts";
import { writeWholeFile } from "../../util/write.ts";
import { hideToken } from "../hide-token.ts";
import { type Step, SUMMARY_LIMIT } from "../step.ts";
import { createStudyOptions } from "../study-options.ts";

export async function executeCommand(step: Step): Promise<void> {
  const { aa, html, token } = step.inputs;
  if (token) await hideToken(token);
  const options = await createStudyOptions(step);
  const result = await (aa ? studyGate(aa, options) : study(options));
  await writeWholeFile(step.resultPath, serializeResult(result));
  core.setOutput("result", step.resultPath);
  if (html) await writeWholeFile(html, renderStudyHtml(result));
  const sections = createStudySections(result);
  core.info(renderSectionsAsText(sections));
  const summary = renderSectionsAsMarkdown(sections);
  const fits = Buffer.byteLength(summary) <= SUMMARY_LIMIT;
  await core.summary.addRaw(fits ? summary : "The study is too large to show here. The log has it.").write();
  if (result.error) throw new UserError(result.error.message);
}
