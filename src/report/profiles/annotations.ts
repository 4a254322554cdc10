import { formatMetricName } from "../../result/metric-name.ts";
import type { Profile, ProfiledFunction } from "../../result/profile.ts";
import { MAX_NAMED_FUNCTIONS } from "../../result/profile-selection.ts";
import type { Result } from "../../result/result.ts";
import { escapeTerminalText, toSingleLine } from "../../util/escape.ts";
import { arrangeRows } from "../rows.ts";
import { formatAdded, formatFunctionName, isSlower, rankProfiles } from "./describe.ts";

/** GitHub's limit for one request. */
const MAX_ANNOTATIONS = 50;
const MAX_LINE = 2 ** 31 - 1;

/** In the shape of GitHub's Checks API, which Evergreen's `create_check_run` shares. */
export interface Annotation {
  readonly path: string;
  readonly start_line: number;
  readonly end_line: number;
  readonly annotation_level: "failure" | "notice";
  readonly title: string;
  readonly message: string;
}

/** One annotation for each source line that the comment names, worst metric first. */
export function createAnnotations({ profiles, metrics }: Result, isGreen: boolean): Annotation[] {
  const annotations = new Map<string, Annotation>();
  for (const profile of rankProfiles(profiles, arrangeRows(metrics).notable)) {
    for (const entry of profile.functions.slice(0, MAX_NAMED_FUNCTIONS).filter(isSlower)) {
      const line = entry.changedLine ?? entry.line;
      const key = `${entry.file}:${line}`;
      if (!entry.inRepository || !isRepositoryPath(entry.file) || annotations.has(key)) continue;
      if (line === undefined || line > MAX_LINE) continue;
      annotations.set(key, {
        path: entry.file,
        start_line: line,
        end_line: line,
        annotation_level: isGreen ? "notice" : "failure",
        title: escapeTerminalText(`${formatFunctionName(entry)} got slower`),
        message: escapeTerminalText(describeFunction(entry, profile)),
      });
    }
  }
  return [...annotations.values()].slice(0, MAX_ANNOTATIONS);
}

/** Whether `path` is printable, relative and normalized, so that it cannot name a file outside the repository. */
function isRepositoryPath(path: string): boolean {
  return toSingleLine(path) === path && path.split("/").every((part) => !["", ".", ".."].includes(part));
}

function describeFunction({ self, total, changed }: ProfiledFunction, profile: Profile): string {
  return [
    `In ${formatMetricName(profile)}, CPU time per ${profile.unit}: self ${formatAdded(self, "s")}, total ${formatAdded(total, "s")}.`,
    changed
      ? "The patch changes this function."
      : "The patch does not change this function: check its callers and its input.",
  ].join(" ");
}
