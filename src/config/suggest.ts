import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED = 40;

/** Returns a sentence that suggests the closest of `known` for the mistyped `typed`, or else lists them. */
export function suggestAlternative(typed: unknown, known: readonly string[], fallback = ""): string {
  if (known.length === 0) return fallback;
  const word = String(typed).toLowerCase();
  const lowered = known.map((choice) => choice.toLowerCase());
  const nearest = closest(word, lowered);
  if (distance(word, nearest) <= Math.max(2, word.length / 3)) {
    return `Did you mean "${known[lowered.indexOf(nearest)]}"?`;
  }
  const more = known.length > MAX_LISTED ? `, and ${known.length - MAX_LISTED} more` : "";
  return `Choose from: ${known.slice(0, MAX_LISTED).join(", ")}${more}.`;
}
