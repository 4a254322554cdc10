import type { ProfileSummary } from "../../result/profile-selection.ts";
import { escapeTerminalText } from "../../util/escape.ts";
import { formatCount } from "../../util/format.ts";
import { formatTextTable } from "../../util/table.ts";
import { describeProfile } from "./describe.ts";

const MAX_PRINTED_PROFILES = 10;

/** One profile as lines that are escaped for a terminal. It describes a speed-up too. */
export function formatProfileLines(profile: ProfileSummary): string[] {
  const { lead, table, notes } = describeProfile(profile);
  const rows = table
    ? formatTextTable(
        table.columns,
        table.rows.map((row) => row.map(escapeTerminalText)),
      )
    : [];
  return [escapeTerminalText(lead), ...rows.map((line) => `  ${line}`), ...notes.map(escapeTerminalText)];
}

/** A paragraph for each of the first `MAX_PRINTED_PROFILES`, then a count of the rest. */
export function formatProfileParagraphs(profiles: readonly ProfileSummary[]): string[][] {
  const omittedCount = profiles.length - MAX_PRINTED_PROFILES;
  return [
    ...profiles.slice(0, MAX_PRINTED_PROFILES).map(formatProfileLines),
    ...(omittedCount > 0 ? [[`${formatCount(omittedCount, "more profile")} not shown: see --json.`]] : []),
  ];
}
