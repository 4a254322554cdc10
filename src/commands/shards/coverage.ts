import type { Plan } from "../../result/plan.ts";

const MAX_LISTED_NAMES = 5;

/**
 * Verifies that the parts of a split measured every benchmark exactly once. Each part lists the benchmarks by itself,
 * so a name that varies between runs could otherwise be measured twice or never. Returns the problems as sentences.
 */
export function findCoverageProblems(plans: readonly Plan[]): string[] {
  const listings = plans.map(({ shard }) => new Set(shard?.benchmarks));
  const planned = plans.flatMap(({ tasks }) => tasks.filter(({ parentTask }) => parentTask !== undefined));
  const entriesByName = Map.groupBy(planned, ({ name }) => name);
  const names = [...new Set([...listings.flatMap((listing) => [...listing]), ...entriesByName.keys()])];
  const disputed = names.filter((name) => listings.some((listing) => !listing.has(name)));
  if (disputed.length > 0) {
    return [
      `Only some shards list ${formatNames(disputed)}. Benchmark names must be the same on every machine and in every run: rename them, or exclude them with \`bench\`.`,
    ];
  }
  const miscounted = names.filter((name) => entriesByName.get(name)?.length !== 1);
  return miscounted.length > 0
    ? [`No shard, or more than one, measured ${formatNames(miscounted)}. Run every shard again.`]
    : [];
}

function formatNames(names: readonly string[]): string {
  const listed = names.slice(0, MAX_LISTED_NAMES).map((name) => `"${name}"`);
  return (
    listed.join(", ") + (names.length > listed.length ? ` and ${names.length - listed.length} more` : "")
  );
}
