import { deriveBenchmarkNames } from "./file-names.ts";
import { formatParameters } from "./parameters.ts";
import type { Reading } from "./reader.ts";

/**
 * Concatenates the readings of several outputs that belong to one side of one task. Readings that share a `name`
 * but differ in `qualifiedName` are different benchmarks, so they are renamed to their `qualifiedName`.
 */
export function mergeOutputs(outputs: readonly (readonly Reading[])[]): readonly Reading[] {
  if (outputs.length === 1) return outputs[0] as readonly Reading[];
  return qualifyAmbiguousNames(outputs.flat());
}

/** Renames readings to their `qualifiedName` wherever one `name` has several. */
export function qualifyAmbiguousNames(readings: Reading[]): Reading[] {
  const firstQualifiedNames = new Map<string, string>();
  const ambiguousNames = new Set<string>();
  for (const { name, qualifiedName } of readings) {
    if (qualifiedName === undefined) continue;
    const first = firstQualifiedNames.get(name);
    if (first === undefined) firstQualifiedNames.set(name, qualifiedName);
    else if (first !== qualifiedName) ambiguousNames.add(name);
  }
  if (ambiguousNames.size === 0) return readings;
  return readings.map((reading) =>
    ambiguousNames.has(reading.name) ? { ...reading, name: reading.qualifiedName ?? reading.name } : reading,
  );
}

/** File names that are unlikely to hold a process ID or a random string, and so are equal in every trial. */
const STABLE_FILE_NAME = /^[a-z]+(?:[-_./][a-z]+|[-_]?\d{1,2}(?!\d))*$/;

/**
 * Merges the report files of one trial. Where files of different benchmarks, such as `read.json` and `write.json`,
 * report the same metric, it gets the suffix `/file=`: the benchmark's name, or its ordinal if names are unstable.
 */
export function mergeReportFiles(
  files: readonly { path: string; readings: readonly Reading[] }[],
): readonly Reading[] {
  const [names = []] = deriveBenchmarkNames([files.map(({ path }) => path)]);
  const distinctNames = [...new Set(names)];
  if (distinctNames.length === 1) return mergeOutputs(files.map(({ readings }) => readings));
  const hasStableNames = distinctNames.every((name) => STABLE_FILE_NAME.test(name));
  const entries = files.flatMap(({ readings }, index) => {
    const name = names[index] as string;
    const file = hasStableNames ? name : distinctNames.indexOf(name) + 1;
    return readings.map((reading) => ({
      reading,
      file,
      identity: reading.name + formatParameters(reading.parameters ?? {}),
    }));
  });
  const ambiguousIdentities = new Set<string>();
  for (const [identity, group] of Map.groupBy(entries, (entry) => entry.identity)) {
    if (group.some(({ file }) => file !== group[0]?.file)) ambiguousIdentities.add(identity);
  }
  return qualifyAmbiguousNames(
    entries.map(({ reading, file, identity }) =>
      ambiguousIdentities.has(identity) ? { ...reading, name: `${reading.name}/file=${file}` } : reading,
    ),
  );
}
