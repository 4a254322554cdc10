import { gzipSync } from "node:zlib";
import {
  Label,
  Line,
  Location,
  Mapping,
  Function as PprofFunction,
  Profile as PprofProfile,
  Sample,
  StringTable,
  ValueType,
} from "pprof-format";
import { computeSum } from "../stats/summary.ts";
import { toSingleLine } from "../util/escape.ts";
import { formatCount } from "../util/format.ts";
import type { Frame, Profile } from "./profile.ts";
import type { Side } from "./verdicts.ts";

const NANOSECONDS_PER_SECOND = 1e9;
/** pprof's values are integers, so the units of work are multiplied until the profile covers this much time. */
const MIN_TOTAL_SECONDS = 1e-3;

/** The units of work that both sides' files cover: the smallest power of 1,000 that reaches `MIN_TOTAL_SECONDS`. */
function computeWorkCount({ targets }: Profile): number {
  const seconds = computeSum(
    targets.flatMap(({ tree }) => tree.map(({ base, patch }) => (base + patch) / 2)),
  );
  return [1, 1e3, 1e6].find((count) => count * seconds >= MIN_TOTAL_SECONDS) ?? 1e9;
}

/** The call trees of `side` as a gzipped pprof profile. Both sides cover equal work, so `-diff_base` needs no normalization. */
export function encodePprof(profile: Profile, side: Side): Buffer {
  const stringTable = new StringTable();
  // pprof prints these strings to a terminal.
  const addString = (text: string): number => stringTable.dedup(toSingleLine(text));
  const functions: PprofFunction[] = [];
  const locations: Location[] = [];
  const addLocation = ({ name, file, line = 0 }: Frame): number => {
    const id = locations.length + 1;
    // pprof merges functions by `startLine` too, which a patch shifts, so only the location has the line.
    functions.push(new PprofFunction({ id, name: addString(name), filename: addString(file) }));
    locations.push(new Location({ id, mappingId: 1, line: [new Line({ functionId: id, line })] }));
    return id;
  };
  const workCount = computeWorkCount(profile);
  const samples: Sample[] = [];
  for (const { service, node, frames, tree } of profile.targets) {
    const locationIds = frames.map(addLocation);
    const label = Object.entries({ service, node }).flatMap(([key, value]) =>
      value ? new Label({ key: addString(key), str: addString(value) }) : [],
    );
    const stacks: number[][] = [];
    for (const { frame, parent, [side]: seconds } of tree) {
      const locationId = [locationIds[frame] as number, ...(stacks[parent] ?? [])];
      stacks.push(locationId);
      const value = Math.min(
        Math.round(seconds * workCount * NANOSECONDS_PER_SECOND),
        Number.MAX_SAFE_INTEGER,
      );
      if (value > 0) samples.push(new Sample({ locationId, value: [value], label }));
    }
  }
  const valueType = new ValueType({ type: addString("cpu"), unit: addString("nanoseconds") });
  const comment = `${profile.task}: ${profile.name}, ${side}: CPU time per ${formatCount(workCount, profile.unit)}`;
  const encoded = new PprofProfile({
    sampleType: [valueType],
    periodType: valueType,
    period: 1,
    // `hasFunctions` stops pprof from looking for a binary to symbolize with.
    mapping: [new Mapping({ id: 1, hasFunctions: true, hasFilenames: true, hasLineNumbers: true })],
    function: functions,
    location: locations,
    sample: samples,
    comment: [addString(comment)],
    stringTable,
  }).encode();
  return gzipSync(encoded);
}
