import * as core from "@actions/core";
import { renderJunit } from "../report/junit.ts";
import { renderTerminal } from "../report/terminal.ts";
import { saveProfileFiles } from "../result/profile-files.ts";
import type { Result } from "../result/result.ts";
import { getErrorMessage } from "../util/errors.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { writeWholeFile } from "../util/write.ts";
import type { Step } from "./step.ts";

/** Writes the outputs that need no permissions: the log, JUnit, HTML, profiles and step outputs. */
export async function reportResult({ inputs, resultPath }: Step, result: Result): Promise<void> {
  core.info(renderTerminal(result, { colour: true }));
  core.setOutput("verdict", result.verdict);
  core.setOutput("result", resultPath);
  if (inputs.junit) await writeWholeFile(inputs.junit, renderJunit(result));
  if (inputs.html) {
    const { renderHtml } = await import("../report/html/result-page.ts");
    await writeWholeFile(inputs.html, renderHtml(result));
  }
  if (inputs.pprof) {
    await saveProfileFiles(inputs.pprof, result.profiles).catch((error) =>
      core.warning(escapeTerminalText(getErrorMessage(error))),
    );
  }
}
