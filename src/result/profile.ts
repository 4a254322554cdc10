import * as z from "zod";

/** A result is untrusted in the fork flow, so every list and text is bounded. The producer truncates to these limits. */
export const PROFILE_LIMITS = {
  profiles: 1000,
  functions: 20,
  targets: 16,
  treeNodes: 2000,
  treeDepth: 200,
  textLength: 1000,
} as const;

const textSchema = z.string().max(PROFILE_LIMITS.textLength);
const lineSchema = z.int().positive();
const amountSchema = z.number().nonnegative();

/** An amount per unit of work on each side. `added` is `patch - base`, with its confidence interval. */
const differenceSchema = z.object({
  base: amountSchema,
  patch: amountSchema,
  added: z.object({ estimate: z.number(), low: z.number(), high: z.number() }),
});
export type Difference = z.infer<typeof differenceSchema>;

const frameSchema = z.object({
  name: textSchema,
  /** Relative to the repository's root if the file is in it, else as the profiler gave it. Empty if unknown. */
  file: textSchema,
  /** The function's first line, or its most sampled line where the profiler does not know that. */
  line: lineSchema.optional(),
});
export type Frame = z.infer<typeof frameSchema>;

/** Both are absent for a load on the driver. */
const locationShape = { service: textSchema.optional(), node: textSchema.optional() };

const functionSchema = frameSchema.extend({
  ...locationShape,
  /** Whether `file` is in the repository. */
  inRepository: z.boolean(),
  /** Whether the patch changed a line of the function. */
  changed: z.boolean(),
  /** The changed line to annotate, in the patch's version of `file`. */
  changedLine: lineSchema.optional(),
  /** CPU seconds in the function, and in the runtime and library code that it calls. */
  self: differenceSchema,
  /** CPU seconds in the function and all of its callees. */
  total: differenceSchema,
});
export type ProfiledFunction = z.infer<typeof functionSchema>;

/** `user`, `system` and `waiting` are in seconds, `io` and `allocated` in bytes, and the others are counts. */
export const RESOURCE_NAMES = [
  "user",
  "system",
  "waiting",
  "page-faults",
  "context-switches",
  "io",
  "allocations",
  "allocated",
  "instructions",
] as const;
export type ResourceName = (typeof RESOURCE_NAMES)[number];

const resourceSchema = differenceSchema.extend({ name: z.enum(RESOURCE_NAMES), significant: z.boolean() });
export type Resource = z.infer<typeof resourceSchema>;

/** `base` and `patch` are the node's self CPU seconds per unit of work. They include its pruned descendants. */
const treeNodeSchema = z.object({
  /** An index into `frames`. */
  frame: z.int().nonnegative(),
  /** The index of an earlier node, or -1 for a root. */
  parent: z.int().min(-1),
  base: amountSchema,
  patch: amountSchema,
});
export type CallTreeNode = z.infer<typeof treeNodeSchema>;

/** The call tree of the load on one node, or of one service on one node. */
const targetSchema = z
  .object({
    ...locationShape,
    /** The names of the profilers that recorded it, such as `perf` or `go`. */
    profilers: z.array(textSchema).max(PROFILE_LIMITS.targets),
    frames: z.array(frameSchema).max(PROFILE_LIMITS.treeNodes),
    tree: z.array(treeNodeSchema).max(PROFILE_LIMITS.treeNodes),
  })
  .refine(isValidTree, { error: "the call tree has an index that is out of range, or is too deep" });
export type ProfileTarget = z.infer<typeof targetSchema>;

function isValidTree({ frames, tree }: { frames: Frame[]; tree: CallTreeNode[] }): boolean {
  const depths: number[] = [];
  return tree.every(({ frame, parent }, index) => {
    const depth = (depths[parent] ?? 0) + 1;
    depths.push(depth);
    return frame < frames.length && parent < index && depth <= PROFILE_LIMITS.treeDepth;
  });
}

export const profileSchema = z.object({
  task: z.string(),
  /** The metric's name. */
  name: z.string(),
  /**
   * `found`: `functions` is not empty. `no-function`: no function's change is significant. `failed`: nothing could be
   * recorded. `skipped`: the time limit was used up.
   */
  status: z.enum(["found", "no-function", "failed", "skipped"]),
  /** Why it failed or was skipped, or which profiler was unavailable, as plain sentences. */
  message: textSchema.optional(),
  /** What every amount is divided by: a harness's iteration, a run of the command, or an operation that it reports. */
  unit: z.enum(["iteration", "run", "operation"]),
  /** Pairs of profiled processes, one of each side. */
  pairs: z.int().nonnegative(),
  /** The wall time that profiling took. */
  seconds: amountSchema,
  /** Significant functions only, likeliest cause first. For a speed-up, `added` is negative. */
  functions: z.array(functionSchema).max(PROFILE_LIMITS.functions),
  /** Summed over the load and the services. */
  resources: z.array(resourceSchema).max(RESOURCE_NAMES.length),
  /** The resource that best explains the change in time. Absent if none changed significantly. */
  cause: z.enum(RESOURCE_NAMES).optional(),
  targets: z.array(targetSchema).max(PROFILE_LIMITS.targets),
});
export type Profile = z.infer<typeof profileSchema>;
