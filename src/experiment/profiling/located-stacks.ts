import { join, relative } from "node:path";
import type { Side } from "../../result/verdicts.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { getOrInsert } from "../../util/maps.ts";
import { Symbolizer } from "./native/symbolizer.ts";
import type { StackFrame, StackSample } from "./profiler.ts";
import type { LocatedFrame, SourceLocator } from "./source-locator.ts";

/** Both are absent for a load on the driver. */
export interface TargetLocation {
  readonly service?: string;
  readonly node?: string;
}

/** The samples of one trial's load on one node, or of one service instance. */
export interface Recording {
  readonly location: TargetLocation;
  readonly side: Side;
  /** The real path of the side's checkout on the recording's host. */
  readonly checkout: string;
  readonly profilers: readonly string[];
  readonly samples: readonly StackSample[];
}

export interface LocatedSample {
  readonly frames: readonly LocatedFrame[];
  readonly seconds: number;
}

/** Symbolizes the native frames of recordings, and relates every frame to the repository. */
export class StackLocator {
  private readonly symbolizer = new Symbolizer();
  private readonly located = new Map<Recording, LocatedSample[]>();
  private readonly sources: SourceLocator;
  private readonly checkouts: Readonly<Record<Side, string>>;
  private readonly onWarning: (message: string) => void;

  /** `checkouts` are on this machine, which built the programs that the other hosts have copies of. */
  constructor(
    sources: SourceLocator,
    checkouts: Readonly<Record<Side, string>>,
    onWarning: (message: string) => void,
  ) {
    this.sources = sources;
    this.checkouts = checkouts;
    this.onWarning = onWarning;
  }

  /** Loading debug information is slow, so each program is read once for all of `recordings`. */
  async locateSamples(recordings: readonly Recording[]): Promise<ReadonlyMap<Recording, LocatedSample[]>> {
    const pending = recordings.filter((recording) => !this.located.has(recording));
    const expansions = await this.symbolize(pending);
    for (const recording of pending) {
      const { side, checkout, samples } = recording;
      const locatedFrames = new Map<StackFrame, LocatedFrame[]>();
      for (const frame of listFrames(recording)) {
        const frames = expansions.get(frame) ?? [frame];
        locatedFrames.set(
          frame,
          await Promise.all(frames.map((one) => this.sources.locateFrame(one, side, checkout))),
        );
      }
      this.located.set(
        recording,
        samples.map(({ frames, seconds }) => ({
          frames: frames.flatMap((frame) => locatedFrames.get(frame) ?? []),
          seconds,
        })),
      );
    }
    return this.located;
  }

  /** Only the checkout's programs are symbolized. The system's libraries keep the names that perf gave. */
  private async symbolize(recordings: readonly Recording[]): Promise<Map<StackFrame, StackFrame[]>> {
    const framesByProgram = new Map<string, StackFrame[]>();
    for (const recording of recordings) {
      const { side, checkout } = recording;
      for (const frame of listFrames(recording)) {
        if (!frame.address?.module.startsWith(`${checkout}/`)) continue;
        const path = join(this.checkouts[side], relative(checkout, frame.address.module));
        getOrInsert(framesByProgram, path, () => []).push(frame);
      }
    }
    const expansions = new Map<StackFrame, StackFrame[]>();
    const getOffset = ({ address }: StackFrame): number => address?.offset ?? 0;
    for (const [path, frames] of framesByProgram) {
      try {
        const resolved = await this.symbolizer.resolveOffsets(path, frames.map(getOffset));
        for (const frame of frames) {
          const stack = resolved.get(getOffset(frame))?.map((one) => ({ ...one, address: frame.address }));
          if (stack?.length) expansions.set(frame, stack);
        }
      } catch (error) {
        this.onWarning(
          `Inlined functions are unknown, since binutils' addr2line failed: ${getErrorMessage(error)}`,
        );
      }
    }
    return expansions;
  }
}

function listFrames({ samples }: Recording): Set<StackFrame> {
  return new Set(samples.values().flatMap(({ frames }) => frames));
}
