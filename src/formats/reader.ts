import type { Role } from "../result/log.ts";
import type { Better } from "../result/verdicts.ts";
import type { Histogram } from "../stats/distribution.ts";

/** What a value summarizes, for `combineLoads`. It is not stored in a result. */
export interface Observations {
  /** The number of operations. Only its ratio between the loads of one trial is used. */
  readonly count?: number;
  /** For a percentile: the latencies that it was taken from, in the value's unit. */
  readonly histogram?: Histogram;
}

/** One value as a tool reported it. A name may repeat, and its unit may differ between repeats. */
export interface Reading extends Observations {
  readonly name: string;
  /** `name` with a qualifier that may differ between the sides, such as Go's CPU count. See `mergeOutputs`. */
  readonly qualifiedName?: string;
  readonly value: number;
  readonly unit: string;
  /** Undefined if neither the tool nor the unit determines it. The config must then set it. */
  readonly better?: Better;
  readonly role: Role;
  /** Settings of the run, such as its thread count. Those that distinguish two readings are appended to the name. */
  readonly parameters?: Parameters;
}

export type Parameters = Readonly<Record<string, string | number | undefined>>;

export interface Reader {
  /** Its value for `format:` in the config. */
  readonly name: string;
  /** How to make the tool print this format, shown when no results are found. */
  readonly usage?: string;
  /** Whether `text` is in this format, for `format: auto`. */
  detects(text: string): boolean;
  /**
   * The text has no byte-order mark, colour codes or carriage returns.
   * Throws a UserError where the text records a failed run or cannot be read.
   */
  read(text: string): Reading[];
}
