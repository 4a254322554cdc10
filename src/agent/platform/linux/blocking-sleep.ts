const WAIT_CELL = new Int32Array(new SharedArrayBuffer(4));

/** Blocks the event loop for `durationMs`, which may be shorter than a timer can measure. */
export function sleepBlocking(durationMs: number): void {
  Atomics.wait(WAIT_CELL, 0, 0, durationMs);
}
