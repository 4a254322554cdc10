import { randomFillSync, randomInt, randomUUID } from "node:crypto";
import { constants, existsSync, readFileSync } from "node:fs";
import { type FileHandle, open, statfs, unlink } from "node:fs/promises";
import { join } from "node:path";
import { type Canary, measureMedianSeconds } from "./canary.ts";
import { allocatePages } from "./pages.ts";

const BLOCK_BYTES = 4096;
const CHUNK_BYTES = 2 ** 20;
const MAX_CHUNKS = 8;
const FILL_MS = 40;
/** The timeout of one operation. A hung disk is reported with this latency, and does not block the run. */
const OPERATION_TIMEOUT_MS = 250;
const TMPFS = 0x01021994;
const IO_COUNTERS = "/proc/self/io";

export interface DiskCanaries {
  canaries: Canary[];
  close(): Promise<void>;
}

/** Throws, with the reason, where the page cache would serve the reads. */
export async function openDiskCanaries(directory: string): Promise<DiskCanaries> {
  if (constants.O_DIRECT === undefined) throw new Error("this system has no direct I/O");
  if ((await statfs(directory)).type === TMPFS) throw new Error("its files are kept in memory");
  const path = join(directory, `.noisegate-canary-${randomUUID()}`);
  const { O_CREAT, O_EXCL, O_RDWR, O_DIRECT, O_DSYNC } = constants;
  // Unlinked at once, so that not even a killed process leaves it behind. A refused O_DIRECT creates it too.
  const file = await open(path, O_CREAT | O_EXCL | O_RDWR | O_DIRECT | O_DSYNC, 0o600).finally(() =>
    existsSync(path) ? unlink(path) : undefined,
  );
  try {
    // Random data, so that a compressing volume must store every byte.
    const buffer = randomFillSync(allocatePages(CHUNK_BYTES));
    const size = await fillFile(file, buffer);
    await checkReadsReachDevice(file, buffer);
    return { canaries: createCanaries(file, buffer, size), close: () => file.close() };
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** A slow disk gets a smaller file. */
async function fillFile(file: FileHandle, buffer: Buffer): Promise<number> {
  const end = performance.now() + FILL_MS;
  let size = 0;
  do {
    const { bytesWritten } = await file.write(buffer, 0, CHUNK_BYTES, size);
    if (bytesWritten < CHUNK_BYTES) throw new Error("it is full");
    size += CHUNK_BYTES;
  } while (size < MAX_CHUNKS * CHUNK_BYTES && performance.now() < end);
  return size;
}

/** Some file systems accept O_DIRECT and still cache reads, which `read_bytes` in /proc/self/io reveals. */
async function checkReadsReachDevice(file: FileHandle, buffer: Buffer): Promise<void> {
  if (!existsSync(IO_COUNTERS)) return;
  const readDeviceBytes = (): number =>
    Number(/^read_bytes: (\d+)/m.exec(readFileSync(IO_COUNTERS, "utf8"))?.[1]);
  await file.read(buffer, 0, CHUNK_BYTES, 0);
  const before = readDeviceBytes();
  await file.read(buffer, 0, CHUNK_BYTES, 0);
  if (readDeviceBytes() - before < CHUNK_BYTES)
    throw new Error("its file system serves direct reads from a cache");
}

function createCanaries(file: FileHandle, buffer: Buffer, size: number): Canary[] {
  const pickBlockOffset = (): number => randomInt(size / BLOCK_BYTES) * BLOCK_BYTES;
  let position = 0;
  const advanceChunkOffset = (): number => {
    position = (position + CHUNK_BYTES) % size;
    return position;
  };
  const timeOperation = createBoundedTimer();
  return [
    {
      name: "disk write latency",
      unit: "us",
      better: "lower",
      measure: async () =>
        (await timeOperation(() => file.write(buffer, 0, BLOCK_BYTES, pickBlockOffset()))) * 1e6,
    },
    {
      name: "disk random reads",
      unit: "ops/s",
      better: "higher",
      measure: async () =>
        1 / (await timeOperation(() => file.read(buffer, 0, BLOCK_BYTES, pickBlockOffset()))),
    },
    {
      name: "disk streaming",
      unit: "MB/s",
      better: "higher",
      measure: async () =>
        CHUNK_BYTES /
        1e6 /
        (await timeOperation(() => file.read(buffer, 0, CHUNK_BYTES, advanceChunkOffset()))),
    },
  ];
}

/** Times operations, and starts none while an earlier one still hangs. */
export function createBoundedTimer(): (operation: () => Promise<unknown>) => Promise<number> {
  let running: Promise<number> | undefined;
  return (operation) => {
    if (running) return Promise.resolve(OPERATION_TIMEOUT_MS / 1000);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(resolve, OPERATION_TIMEOUT_MS, OPERATION_TIMEOUT_MS / 1000);
      running = measureMedianSeconds(operation).finally(() => {
        running = undefined;
        clearTimeout(timer);
      });
      running.then(resolve, reject);
    });
  };
}
