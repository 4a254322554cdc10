import type { ProfileSummary } from "../../result/profile-selection.ts";
import { escapeMarkdown, formatMarkdownCode } from "../../util/escape.ts";
import { formatCount } from "../../util/format.ts";
import { formatMarkdownTable } from "../../util/table.ts";
import { fitLines, getByteLength, renderDetails } from "../markdown-parts.ts";
import { describeProfile } from "./describe.ts";

function renderProfile(profile: ProfileSummary): string {
  const { lead, table, notes } = describeProfile(profile);
  const formatCell = (text: string, index: number): string =>
    table?.columns[index]?.isCode ? formatMarkdownCode(text) : escapeMarkdown(text);
  return [
    escapeMarkdown(lead),
    table &&
      formatMarkdownTable(
        table.columns,
        table.rows.map((row) => row.map(formatCell)),
      ),
    notes.map(escapeMarkdown).join(" "),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The first of `profiles`, then as many others as fit in `maxBytes`, collapsed. Empty if the first does not fit. */
export function renderProfilesMarkdown(
  [first, ...others]: readonly ProfileSummary[],
  maxBytes: number,
): string {
  const lead = first ? renderProfile(first) : "";
  if (getByteLength(lead) > maxBytes) return "";
  const summary = `Profiles of ${formatCount(others.length, "other metric")}`;
  const remainingBytes = maxBytes - getByteLength(`${lead}\n\n${renderDetails(summary, "")}`);
  const body = fitLines(others, remainingBytes, {
    line: (profile) => `${renderProfile(profile)}\n`,
    noun: "profile",
  });
  return body ? `${lead}\n\n${renderDetails(summary, body.trimEnd())}` : lead;
}
