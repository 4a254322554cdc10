import { type Canary, measureMedianSeconds } from "./canary.ts";
import { allocatePages } from "./pages.ts";

const LOOP_STEPS = 50_000;
const lanes = Int32Array.of(1, 2, 3, 4);

/**
 * Four independent dependency chains saturate the core's execution ports, so a busy SMT sibling slows the
 * loop.
 */
function runIntegerLoop(steps: number): void {
  let a = lanes[0] as number;
  let b = lanes[1] as number;
  let c = lanes[2] as number;
  let d = lanes[3] as number;
  for (let i = 0; i < steps; i++) {
    a = ((a ^ (a << 13)) + i) | 0;
    b = ((b ^ (b >> 7)) + i) | 0;
    c = ((c ^ (c << 17)) + i) | 0;
    d = ((d ^ (d >> 5)) + i) | 0;
  }
  lanes[0] = a;
  lanes[1] = b;
  lanes[2] = c;
  lanes[3] = d;
}

export function createCpuLoopCanary(): Canary {
  // Short calls first, so that the whole function is compiled with feedback and not only its loop.
  for (let call = 0; call < 2000; call++) runIntegerLoop(100);
  return {
    name: "CPU loop",
    unit: "us",
    better: "lower",
    measure: async () => (await measureMedianSeconds(() => runIntegerLoop(LOOP_STEPS))) * 1e6,
  };
}

const CALLS = 200;

function repeatGetppid(): number {
  let sum = 0;
  for (let call = 0; call < CALLS; call++) sum ^= process.ppid;
  return sum;
}

/** Times a system call that does no work. Microcode updates and mitigations slow it. */
export function createSyscallCanary(): Canary {
  return {
    name: "no-op",
    unit: "ns",
    better: "lower",
    measure: async () => ((await measureMedianSeconds(repeatGetppid)) / CALLS) * 1e9,
  };
}

const SLEEP_MS = 0.25;

/** Measures the actual duration of a short sleep. Deep C-states and scheduler contention increase it. */
export function createSleepCanary(): Canary {
  const neverSignalled = new Int32Array(new SharedArrayBuffer(4));
  return {
    name: "sleep wake-up",
    unit: "us",
    better: "lower",
    measure: async () =>
      (await measureMedianSeconds(() => Atomics.wait(neverSignalled, 0, 0, SLEEP_MS))) * 1e6,
  };
}

const MEMORY_BYTES = 64 * 2 ** 20;
const SLICE_BYTES = 2 ** 20;

/** Scans memory cyclically, so that each slice is evicted from the caches before it is read again. */
export function createMemoryCanary(): Canary {
  // Pages that were never written all map to one page of zeros.
  const memory = allocatePages(MEMORY_BYTES).fill(1);
  let offset = 0;
  const scanSlice = (): void => {
    memory.subarray(offset, offset + SLICE_BYTES).indexOf(0);
    offset = (offset + SLICE_BYTES) % MEMORY_BYTES;
  };
  return {
    name: "memory bandwidth",
    unit: "MB/s",
    better: "higher",
    measure: async () => SLICE_BYTES / 1e6 / (await measureMedianSeconds(scanSlice)),
  };
}
