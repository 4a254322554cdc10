// The layout is that of tools/perf/Documentation/perf.data-file-format.txt and perf_event_open(2).
import { readFile, writeFile } from "node:fs/promises";

const HEADER = { attributesOffset: 24, dataOffset: 40, dataSize: 48 };
const SAMPLE_TYPE_OFFSET = 24;
const RECORD = { misc: 4, size: 6, pid: 8, tid: 12, minSize: 8 };
const RECORD_TYPES = { mmap: 1, comm: 3, fork: 7, mmap2: 10 };
/** On a COMM record it marks an exec. On a FORK record it stops perf from copying the parent's mappings. */
const MISC_EXEC = 1 << 13;
/** ID, CPU, STREAM_ID and IDENTIFIER: the fields that may follow the time at the end of a record. */
const FIELDS_AFTER_TIME = [6n, 7n, 9n, 16n];
/** Over the kernel's maximum pid. */
const UNUSED_PID = 0x7fffffff;

/**
 * Rewrites a perf.data file so that a process has only the mappings of the last program that it executed. perf keeps
 * the earlier ones, and its unwinder takes a library's lowest mapping for its load address. About half of the
 * processes that a shell starts would then lose the callers of every function in libc.
 */
export async function removeStaleMappings(path: string): Promise<void> {
  const file = await readFile(path);
  const readWord = (position: number): number => Number(file.readBigUInt64LE(position));
  const sampleType = file.readBigUInt64LE(readWord(HEADER.attributesOffset) + SAMPLE_TYPE_OFFSET);
  const timeOffset = 8 * (1 + FIELDS_AFTER_TIME.filter((bit) => (sampleType >> bit) & 1n).length);
  const readTime = (record: Buffer): bigint => record.readBigUInt64LE(record.length - timeOffset);

  const records: Buffer[] = [];
  const start = readWord(HEADER.dataOffset);
  for (let position = start; position < start + readWord(HEADER.dataSize);) {
    const size = file.readUInt16LE(position + RECORD.size);
    if (size < RECORD.minSize) throw new Error(`${path} has a corrupt record at offset ${position}.`);
    records.push(file.subarray(position, position + size));
    position += size;
  }
  const selectRecords = (...types: number[]): Buffer[] =>
    records.filter((record) => types.includes(record.readUInt32LE(0)));
  // Records of different CPUs are not in time order.
  const lastExecTimes = new Map<number, bigint>();
  for (const record of selectRecords(RECORD_TYPES.comm)) {
    const pid = record.readUInt32LE(RECORD.pid);
    if (record.readUInt16LE(RECORD.misc) & MISC_EXEC && readTime(record) > (lastExecTimes.get(pid) ?? 0n))
      lastExecTimes.set(pid, readTime(record));
  }
  for (const record of selectRecords(RECORD_TYPES.fork, RECORD_TYPES.mmap, RECORD_TYPES.mmap2)) {
    if (readTime(record) >= (lastExecTimes.get(record.readUInt32LE(RECORD.pid)) ?? 0n)) continue;
    if (record.readUInt32LE(0) === RECORD_TYPES.fork) record.writeUInt16LE(MISC_EXEC, RECORD.misc);
    else for (const offset of [RECORD.pid, RECORD.tid]) record.writeUInt32LE(UNUSED_PID, offset);
  }
  await writeFile(path, file);
}
