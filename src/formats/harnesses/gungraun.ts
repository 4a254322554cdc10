import { parseNumber } from "../numbers.ts";
import type { Reading } from "../reader.ts";
import { createReadings, ensurePrimary } from "../readings.ts";

/** `TARGET::GROUP::FUNCTION ID:ARGUMENTS`. The arguments are not part of the name. */
const TITLE = /^(\w+(?:::[\w#]+){2,}(?: [\w#]+)?)(?:[: ]|$)/;
/** The value after `|` is that of an earlier run, and is not read. perf's events may have a unit in brackets. */
const METRIC = /^ {2}([A-Za-z][^|]{0,60}?)(?: \[([^\]|]+)\])?: +([\d.]+)\|/;
const TOOL_HEADING = /^ {2}={7} ([A-Z]+) =/;
/** The values of another benchmark, or of one thread or process, follow these headings. */
const SKIPPED_SECTION = /^ {2}(?:Comparison with |## pid: \S+ (?!part))/;
/** perf prints each event set as a part of its own. Where a total follows, it replaces the parts. */
const TOTAL_HEADING = "  ## Total";
/** An algorithm that runs fewer instructions also has fewer hits, so only a rate is better when higher. */
const HIGHER_IS_BETTER = /Hit Rate$/;

export function hasGungraunResults(text: string): boolean {
  return /^ {2}(?:Instructions|Total bytes): +\d+\||^(?:Gungraun|Iai-Callgrind) result: /m.test(text);
}

/** Reads the terminal output of Gungraun, and of Iai-Callgrind, its former name. */
export function readGungraunOutput(text: string): Reading[] {
  if (!hasGungraunResults(text)) return [];
  const benchmarks: { name: string; readings: Reading[] }[] = [];
  let tool = "";
  let isSkipping = false;
  let toolStartIndex = 0;
  for (const line of text.split("\n")) {
    const title = TITLE.exec(line)?.[1];
    const toolName = TOOL_HEADING.exec(line)?.[1];
    if (title) benchmarks.push({ name: title, readings: [] });
    if (title || toolName) tool = toolName && toolName !== "CALLGRIND" ? `${toolName.toLowerCase()} ` : "";
    const benchmark = benchmarks.at(-1);
    if (title || toolName) toolStartIndex = benchmark?.readings.length ?? 0;
    if (line.startsWith(TOTAL_HEADING)) benchmark?.readings.splice(toolStartIndex);
    if (title || toolName || line.startsWith(TOTAL_HEADING)) isSkipping = false;
    isSkipping ||= SKIPPED_SECTION.test(line);
    const [, label, unit = "", value] = METRIC.exec(line) ?? [];
    if (label === undefined || !benchmark || isSkipping) continue;
    const isPrimary = /^instructions$|\binstructions\//i.test(label);
    benchmark.readings.push(
      ...createReadings(
        isPrimary ? "primary" : "secondary",
        `${benchmark.name} ${tool}${label}`,
        parseNumber(value),
        isPrimary ? "instructions" : unit,
        HIGHER_IS_BETTER.test(label) ? "higher" : "lower",
      ),
    );
  }
  return benchmarks.flatMap(({ readings }) => ensurePrimary(readings));
}
