import { SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { estimateSampleSeconds } from "../in-process.ts";
import type { StackFrame, StackSample, TimeWindow } from "../profiler.ts";

const nodeSchema = z.object({
  id: z.number(),
  /** Lines and columns count from 0, and are -1 for native code. */
  callFrame: z.object({
    functionName: z.string(),
    url: z.string(),
    lineNumber: z.number(),
    columnNumber: z.number(),
  }),
  children: z.array(z.number()).default([]),
  /** Self samples by line, which counts from 1. */
  positionTicks: z.array(z.object({ line: z.number(), ticks: z.number() })).default([]),
});
type ProfileNode = z.infer<typeof nodeSchema>;

/** The `Profile` type of the Chrome DevTools Protocol. Times are in microseconds. */
const profileSchema = z.object({
  nodes: z.array(nodeSchema),
  startTime: z.number(),
  samples: z.array(z.number()),
  timeDeltas: z.array(z.number()),
});

/** What preload.cjs writes. `sourceMaps` is keyed by script URL. */
export const metadataSchema = z.object({
  clockOffsetMs: z.number(),
  sourceMaps: z.record(z.string(), z.object({ mappings: z.string(), sources: z.array(z.string()) })),
});
export type Metadata = z.infer<typeof metadataSchema>;

export const PRELOAD_FILE = "noisegate-preload.cjs";
const GARBAGE_COLLECTOR = "(garbage collector)";
const END_OF_LINE = Number.MAX_SAFE_INTEGER;

/** Returns the samples of one thread's `.cpuprofile` that are inside `window`. */
export function parseCpuProfile(text: string, metadata: Metadata, window: TimeWindow): StackSample[] {
  const { nodes, startTime, samples, timeDeltas } = profileSchema.parse(JSON.parse(text));
  const nodesById = new Map(nodes.map((node) => [node.id, node]));
  const parents = new Map(nodes.flatMap((node) => node.children.map((id) => [id, node] as const)));
  const createFrame = createFrameFactory(metadata);
  const getStack = (leaf: ProfileNode): StackFrame[] => {
    const frames: StackFrame[] = [];
    // The root has no parent, and is not a function.
    for (let node = leaf; parents.has(node.id); node = parents.get(node.id) as ProfileNode)
      frames.push(createFrame(node));
    return frames.reverse();
  };

  // V8 lists each node before its children.
  const excluded = new Set<number>();
  for (const node of nodes)
    if (excluded.has(node.id) || isExcluded(node))
      for (const id of [node.id, ...node.children]) excluded.add(id);

  const selfCounts = new Map<ProfileNode, number>();
  // V8 records no stack during a collection, so it is charged to the stack of the sample before it.
  const collectionCounts = new Map<ProfileNode | undefined, number>();
  let previous: ProfileNode | undefined;
  let pendingCount = 0;
  let timeMs = startTime / 1000 + metadata.clockOffsetMs;
  for (const [index, id] of samples.entries()) {
    timeMs += (timeDeltas[index] ?? 0) / 1000;
    const node = nodesById.get(id);
    if (!node || timeMs < window.start || timeMs > window.end) continue;
    if (node.callFrame.functionName === GARBAGE_COLLECTOR) {
      pendingCount++;
      continue;
    }
    if (excluded.has(node.id)) {
      // The preloaded script's use of the debugger starts with a full collection, which is not the caller's.
      previous = undefined;
    } else {
      if (pendingCount > 0)
        collectionCounts.set(previous, (collectionCounts.get(previous) ?? 0) + pendingCount);
      selfCounts.set(node, (selfCounts.get(node) ?? 0) + 1);
      previous = node;
    }
    pendingCount = 0;
  }

  const sampleSeconds = estimateSampleSeconds(timeDeltas.map((delta) => delta / 1000));
  const selfSamples = [...selfCounts].flatMap(([node, count]): StackSample[] => {
    const frames = getStack(node);
    const tickCount = node.positionTicks.reduce((total, { ticks }) => total + ticks, 0);
    if (tickCount === 0) return [{ frames, seconds: count * sampleSeconds }];
    return node.positionTicks.map(({ line, ticks }) => ({
      frames: [...frames.slice(0, -1), createFrame(node, line)],
      seconds: (count * sampleSeconds * ticks) / tickCount,
    }));
  });
  const collectionSamples = Array.from(collectionCounts, ([node, count]) => ({
    frames: [...(node ? getStack(node) : []), { name: GARBAGE_COLLECTOR }],
    seconds: count * sampleSeconds,
  }));
  return [...selfSamples, ...collectionSamples];
}

/** V8 samples by wall-clock time, so this excludes where a thread blocks, as well as the preloaded script's own work. */
function isExcluded({ callFrame: { functionName, url } }: ProfileNode): boolean {
  if (url === "node:internal/child_process") return functionName === "spawnSync";
  return url === "" ? ["(idle)", "(program)"].includes(functionName) : url.endsWith(`/${PRELOAD_FILE}`);
}

/** The returned function gives a node's frame in its original source. `line` is the generated line that was executing. */
function createFrameFactory({ sourceMaps }: Metadata): (node: ProfileNode, line?: number) => StackFrame {
  const mapsByPath = new Map(
    Object.entries(sourceMaps).map(([url, map]) => [
      convertToPath(url),
      new SourceMap({ ...map, version: 3, names: [] } as unknown as SourceMapPayload),
    ]),
  );
  return ({ callFrame: { functionName, url, lineNumber, columnNumber } }, line) => {
    const name = functionName || "(anonymous)";
    const file = convertToPath(url);
    if (file === undefined) return { name };
    const findOriginal = (row: number, column: number): Partial<SourceMapping> =>
      mapsByPath.get(file)?.findEntry(row, column) ?? {};
    const { originalSource, originalLine } = findOriginal(lineNumber, columnNumber);
    if (originalSource === undefined || originalLine === undefined)
      return { name, file, startLine: lineNumber >= 0 ? lineNumber + 1 : undefined, line };
    // A tick has no column, so it cannot be mapped where the generated code is all on the function's first line.
    const current = line === undefined || line - 1 === lineNumber ? {} : findOriginal(line - 1, END_OF_LINE);
    return {
      name,
      file: convertToPath(originalSource),
      startLine: originalLine + 1,
      line: current.originalLine === undefined ? undefined : current.originalLine + 1,
    };
  };
}

/** Returns undefined for native code and for Node's own modules. */
function convertToPath(url: string): string | undefined {
  if (url.startsWith("file:///")) return fileURLToPath(url);
  return url.startsWith("/") ? url : undefined;
}
