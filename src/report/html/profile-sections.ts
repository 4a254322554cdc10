import { formatMetricName } from "../../result/metric-name.ts";
import { PROFILE_LIMITS, type Profile, type ProfileTarget } from "../../result/profile.ts";
import { selectProfilesWithTrees } from "../../result/profile-selection.ts";
import { toSingleLine } from "../../util/escape.ts";
import { formatCount } from "../../util/format.ts";
import { describeProfile, formatProcess, formatSource } from "../profiles/describe.ts";
import type { FlameGraph, Section } from "./report-data.ts";

const MAX_SECTIONS = 50;

/** A section for each of `profiles`, and the flame graphs that they refer to. Names in `lines` are enclosed in backticks. */
export function createProfileSections(profiles: readonly Profile[]): {
  sections: Section[];
  flameGraphs: FlameGraph[];
} {
  const shown = profiles.slice(0, MAX_SECTIONS);
  const drawn = selectProfilesWithTrees(shown);
  const sections = shown.map((profile): Section => {
    const { lead, table, notes } = describeProfile(profile, PROFILE_LIMITS.functions);
    return {
      title: `Profile of ${formatMetricName(profile)}`,
      lines: table ? [...notes, lead] : [lead, ...notes],
      table,
      flameGraph: drawn.includes(profile) ? drawn.indexOf(profile) : undefined,
    };
  });
  if (profiles.length > shown.length) {
    const count = formatCount(profiles.length - shown.length, "more profile");
    sections.push({ title: "Other profiles", lines: [`The JSON result has ${count}.`] });
  }
  return { sections, flameGraphs: drawn.map(createFlameGraph) };
}

/** Joins the call trees under one root, with a frame for each target if there are several. */
function createFlameGraph({ targets, functions, unit }: Profile): FlameGraph {
  const nodes: FlameGraph["nodes"][number][] = [{ name: "all", parent: -1, base: 0, patch: 0 }];
  const addTarget = (target: ProfileTarget): void => {
    const process = formatProcess(target);
    if (targets.length > 1)
      nodes.push({ name: toSingleLine(process || "load"), parent: 0, base: 0, patch: 0 });
    const [rootIndex, offset] = [targets.length > 1 ? nodes.length - 1 : 0, nodes.length];
    const significant = functions.filter((entry) => formatProcess(entry) === process);
    for (const { frame: frameIndex, parent, base, patch } of target.tree) {
      const frame = target.frames[frameIndex] ?? { name: "", file: "" };
      nodes.push({
        name: toSingleLine(frame.name) || "(anonymous)",
        source: toSingleLine(formatSource(frame)),
        isSignificant:
          significant.some(({ name, file }) => name === frame.name && file === frame.file) || undefined,
        parent: parent < 0 ? rootIndex : offset + parent,
        base,
        patch,
      });
    }
  };
  targets.forEach(addTarget);
  return { unit, nodes };
}
