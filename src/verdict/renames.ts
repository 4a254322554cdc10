import { distance } from "fastest-levenshtein";

/** The fraction of the longer name that an edit must preserve. */
const MIN_SIMILARITY = 0.5;
const SEGMENT_SEPARATOR = /[/.:]+| > /;
const CONVENTIONAL_PREFIX = /^(benchmark|bench|test|bm)_?/;
/** Matching is quadratic in the number of names. */
const MAX_COMPARISONS = 250_000;

/**
 * Maps each of `addedNames` to the one of `removedNames` that it unambiguously replaces: each is strictly the most
 * similar name to the other. Names with different numbers never match, since numbers are parameters such as a size.
 */
export function matchRenames(
  removedNames: readonly string[],
  addedNames: readonly string[],
): Map<string, string> {
  const renames = new Map<string, string>();
  if (removedNames.length * addedNames.length > MAX_COMPARISONS) return renames;
  for (const added of addedNames) {
    const removed = findMostSimilar(added, removedNames);
    if (removed !== undefined && findMostSimilar(removed, addedNames) === added) renames.set(added, removed);
  }
  return renames;
}

function findMostSimilar(name: string, candidates: readonly string[]): string | undefined {
  const [best, second] = candidates
    .map((candidate) => ({ candidate, similarity: computeSimilarity(name, candidate) }))
    .sort((a, b) => b.similarity - a.similarity);
  return best && best.similarity >= MIN_SIMILARITY && best.similarity !== second?.similarity
    ? best.candidate
    : undefined;
}

function computeSimilarity(first: string, second: string): number {
  if (first.match(/\d+/g)?.join() !== second.match(/\d+/g)?.join()) return 0;
  const [from, to] = [getDistinctivePart(first, second), getDistinctivePart(second, first)];
  return 1 - distance(from, to) / Math.max(1, from.length, to.length);
}

/** Omits what would make any two benchmarks of a suite look alike: shared path segments and conventional prefixes. */
function getDistinctivePart(name: string, other: string): string {
  const shared = new Set(other.split(SEGMENT_SEPARATOR));
  const segments = name.split(SEGMENT_SEPARATOR).filter((segment) => !shared.has(segment));
  return segments.map((segment) => segment.toLowerCase().replace(CONVENTIONAL_PREFIX, "")).join(" ");
}
