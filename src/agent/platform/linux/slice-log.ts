import { readFileSync, statSync } from "node:fs";

/** In a longer log, the error of one slice at each end of a timed region is negligible. */
const MAX_SLICE_COUNT = 2000;

/** One time slice of a job. Times are in milliseconds on the agent's monotonic clock. */
export interface Slice {
  readonly start: number;
  readonly end: number;
  /**
   * The CPU time of a thread that never slept in the slice, or else the slice's duration. That thread would not have
   * waited for the others if it had a CPU to itself, and Go's monitor thread takes up to a quarter of a slice.
   */
  readonly runningMs: number;
  readonly wasBlocked: boolean;
}

/** Records a job's slices, and how much it had written to `outputPath` at the end of each. */
export class SliceLog {
  private readonly outputPath: string;
  private readonly resultMarker: string;
  private readonly entries: { readonly slice: Slice; readonly outputBytes: number }[] = [];

  constructor(outputPath: string, resultMarker: string) {
    this.resultMarker = resultMarker;
    this.outputPath = outputPath;
  }

  add(slice: Slice): void {
    if (this.entries.length < MAX_SLICE_COUNT)
      this.entries.push({ slice, outputBytes: statSync(this.outputPath).size });
  }

  /** Returns the slices up to the one that wrote the last `resultMarker`, or undefined if that one was not recorded. */
  listSlicesUntilResult(): Slice[] | undefined {
    const offset = readFileSync(this.outputPath).lastIndexOf(this.resultMarker);
    const index = this.entries.findIndex(({ outputBytes }) => outputBytes > offset);
    return offset < 0 || index < 0 ? undefined : this.entries.slice(0, index + 1).map(({ slice }) => slice);
  }
}
