import type { Better } from "../result/verdicts.ts";

/** One side of a unit's slash. `size` is in picoseconds, bits or items, so that sizes are integers. */
interface Quantity {
  readonly kind: string;
  readonly size: number;
}

const TIMES: readonly (readonly [RegExp, number])[] = [
  [/^(ps|picoseconds?)$/, 1],
  [/^(ns|nsecs?|nanos|nanoseconds?)$/, 1e3],
  [/^([uµμ](s|secs?)|micros|microseconds?)$/, 1e6],
  [/^(ms|msecs?|millis|milliseconds?)$/, 1e9],
  [/^(s|secs?|seconds?)$/, 1e12],
  [/^(mins?|minutes?)$/, 60e12],
  [/^(h|hrs?|hours?)$/, 3600e12],
  [/^days?$/, 86_400e12],
];
const PREFIXES = "kmgt";
const DATA = /^(?:([kmgt])(?:(i|ibi|ebi)|ilo|ega|iga|era)?)?(b|bytes?|bits?)$/i;
const OPERATIONS =
  /^([kmg])? ?(ops?|operations?|iters?|iterations?|reqs?|requests?|items?|elems?|elements?|calls?)$/;
const UNIT_ALIASES: readonly (readonly [RegExp, string])[] = [
  [/^([kmg]?)(?:hz|iops|rps|qps|tps)$/i, "$1op/s"],
  [/^fps$/i, "frame/s"],
  [/^([kKMGT]?)Bps$/, "$1B/s"],
  [/^([kmgt]?)bps$/i, "$1bit/s"],
  // Megasamples, not milliseconds.
  [/^([kMG])S\/s$/, "$1op/s"],
];
/** Events for which lower is better, both as a total and as a rate. */
const FAILURE_UNITS =
  /^(err|error|fail|failed|failure|timeout|misse?|fault|retry|retrie|retransmit|drop|dropped|lost|abort|aborted|reject|rejected|rejection|refused|exception|deadlock|conflict|stall|rollback|[45]xx)$/;
/** Lower is better per operation. As a rate they have no direction, since faster code also raises it. */
const COST_UNITS = /^(alloc|allocation|cycle|instruction|gc|switche?|eviction|syscall)$/;
/** These invert a failure unit: `hours between failures`, `error-free ops/s`. */
const NEGATIONS = /^(between|to|until|before|free|non?|without)$/;

function parseQuantity(text: string): Quantity {
  const word = text.toLowerCase();
  const time = TIMES.find(([names]) => names.test(word));
  if (time) return { kind: "time", size: time[1] };
  const data = DATA.exec(text);
  if (data) {
    const [, prefix, binary, name = ""] = data;
    const isBits = /^bit/i.test(name) || /^[KMGT]b$/.test(text);
    return { kind: "data", size: getPrefixScale(prefix, binary ? 1024 : 1000) * (isBits ? 1 : 8) };
  }
  const operations = OPERATIONS.exec(word);
  if (operations) return { kind: "op", size: getPrefixScale(operations[1], 1000) };
  return { kind: word.replace(/(?<=.[^s])s$/, ""), size: 1 };
}

function getPrefixScale(prefix: string | undefined, base: number): number {
  return prefix ? base ** (PREFIXES.indexOf(prefix.toLowerCase()) + 1) : 1;
}

/** A unit without a slash is taken to be per operation: `ms` and `ms/op` are the same. */
function splitUnit(unit: string): readonly [string, string] {
  const expanded = UNIT_ALIASES.reduce((name, [short, long]) => name.replace(short, long), unit.trim());
  const [amount = "", ...per] = expanded.split(/\/|[ _-]per[ _-]/i);
  return [amount.trim(), per.join("/").trim() || "op"];
}

/** Thousands of metrics share a few units. */
const parsedUnits = new Map<string, readonly [Quantity, Quantity]>();

function parseUnit(unit: string): readonly [Quantity, Quantity] {
  let parsed = parsedUnits.get(unit);
  if (!parsed) {
    const [amount, per] = splitUnit(unit);
    parsed = [parseQuantity(amount), parseQuantity(per)];
    parsedUnits.set(unit, parsed);
  }
  return parsed;
}

/** Returns the factor that converts the unit `from` to `to`, or undefined if their dimensions differ. */
export function getUnitFactor(from: string, to: string): number | undefined {
  if (from === to) return 1;
  const [fromAmount, fromPer] = parseUnit(from);
  const [toAmount, toPer] = parseUnit(to);
  if (fromAmount.kind !== toAmount.kind || fromPer.kind !== toPer.kind) return undefined;
  return (fromAmount.size / toAmount.size) * (toPer.size / fromPer.size);
}

/** Returns the direction that `unit` implies. `%`, `MB` and `count` imply none. */
export function inferDirection(unit: string): Better | undefined {
  const [amount, divisor] = splitUnit(unit);
  const per = parseQuantity(divisor);
  // Only the last word of `p99-ns` or `failed requests` is the unit, but any word can make it a cost.
  const kinds = amount.split(/[-_ ]/).map((word) => parseQuantity(word).kind);
  const kind = kinds.at(-1);
  if (kinds.some((word) => FAILURE_UNITS.test(word))) {
    return kinds.some((word) => NEGATIONS.test(word)) ? undefined : "lower";
  }
  // `instructions/cycle` is a speed and `cycles/instruction` a cost.
  if (COST_UNITS.test(per.kind) && kind !== "time" && kind !== "cycle") return undefined;
  if (per.kind === "time") {
    return kind === "time" || kinds.some((word) => COST_UNITS.test(word)) ? undefined : "higher";
  }
  if (kind === "time" || kinds.some((word) => COST_UNITS.test(word))) return "lower";
  return kind === "data" && per.kind === "op" && /\/|per/i.test(unit) ? "lower" : undefined;
}

/** 1 for a time, -1 for a rate, and 0 for any other unit. */
export function getTimeExponent(unit: string): number {
  const [amount, per] = parseUnit(unit);
  return Number(amount.kind === "time") - Number(per.kind === "time");
}
