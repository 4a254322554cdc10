import * as core from "@actions/core";
import { mapLine } from "../git/line-mapping.ts";
import { type Annotation, createAnnotations } from "../report/profiles/annotations.ts";
import type { Result } from "../result/result.ts";
import type { Step } from "./step.ts";

/** GitHub shows ten annotations of a level for each step, and the verdict takes one. */
const MAX_COMMAND_ANNOTATIONS = 9;

/** The annotations of `result`. A pull request's merge commit is measured, but GitHub annotates its head's lines. */
export async function createHeadAnnotations(
  { context: { sha, commit }, cwd }: Step,
  result: Result,
  isGreen: boolean,
): Promise<Annotation[]> {
  const annotations = createAnnotations(result, isGreen);
  if (sha === commit || result.sides?.patch.commit !== sha) return annotations;
  return Array.fromAsync(annotations, async (annotation) => {
    const { path, start_line } = annotation;
    // A job that only publishes may have no checkout.
    const line = await mapLine(cwd, { from: sha, to: commit }, path, start_line).catch(() => start_line);
    return { ...annotation, start_line: line, end_line: line };
  });
}

/** Annotates with workflow commands, which need no permissions. */
export function printAnnotations(annotations: readonly Annotation[]): void {
  for (const annotation of annotations.slice(0, MAX_COMMAND_ANNOTATIONS)) {
    const { path, start_line, annotation_level, title, message } = annotation;
    const print = annotation_level === "failure" ? core.error : core.notice;
    print(message, { file: path, startLine: start_line, title });
  }
}
