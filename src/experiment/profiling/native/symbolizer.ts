import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { getOrInsert } from "../../../util/maps.ts";
import { runSubprocess } from "../../../util/subprocess.ts";
import type { StackFrame } from "../profiler.ts";

/** The layout of ELF64 is that of the System V ABI, chapter 5. */
const HEADER = { maxBytes: 65_536, tableOffset: 32, entrySize: 54, entryCount: 56 };
const SEGMENT = { offset: 8, address: 16, size: 32 };
const PT_LOAD = 1;

/** Removes what differs between two builds of one function: Rust's hashes, and the suffixes of compilers' clones. */
export function normalizeSymbol(symbol: string): string {
  return symbol
    .replace(/::h[0-9a-f]{16}\b|\[[0-9a-f]{12,16}\]| \[clone [^\]]*\]| ?\(\.llvm\.\d+\)|@@?[A-Z].*/g, "")
    .replace(/(\.(constprop|isra|part|cold|lto_priv|llvm|abi0)(\.\d+)?)+$/, "");
}

/** Resolves addresses in this machine's programs to source frames, inlined ones included. */
export class Symbolizer {
  private readonly modules = new Map<string, Map<number, StackFrame[]>>();

  /** Returns the frames at each of `offsets` in the file `path`, outermost first. Unknown offsets have none. */
  async resolveOffsets(path: string, offsets: Iterable<number>): Promise<ReadonlyMap<number, StackFrame[]>> {
    const resolved = getOrInsert(this.modules, path, () => new Map<number, StackFrame[]>());
    const pending = [...new Set(offsets)].filter((offset) => !resolved.has(offset));
    if (pending.length === 0) return resolved;
    const toAddress = await readAddressMap(path);
    // In C++, the first query in an inlined function returns the name of its caller, so each is made twice.
    const input = pending.map((offset) => `0x${toAddress(offset).toString(16)}\n`.repeat(2)).join("");
    const flags = ["--addresses", "--functions", "--inlines", "--demangle", "--exe", path];
    const stacks = parseAddr2line(await runSubprocess("addr2line", flags, { input }));
    for (const [index, offset] of pending.entries()) resolved.set(offset, stacks[2 * index + 1] ?? []);
    return resolved;
  }
}

/** Each address is followed by two lines for each function, innermost first: its name, and its file and line. */
export function parseAddr2line(output: string): StackFrame[][] {
  return output
    .split(/^0x[0-9a-f]+\n/m)
    .slice(1)
    .map((block) =>
      Array.from(block.matchAll(/^(.*)\n(.*):(\d+|\?)(?: \(discriminator \d+\))?$/gm))
        .filter(([, name]) => name !== "??")
        .map(([, name = "", file, line]) => ({
          name: normalizeSymbol(name),
          // Line 0 is code that the compiler merged from several lines. Without a path, the name is of an object file.
          ...(file?.includes("/") && { file }),
          ...(Number(line) > 0 && { line: Number(line) }),
        }))
        .reverse(),
    );
}

/** Returns a function from an offset in the ELF file at `path` to its virtual address. */
async function readAddressMap(path: string): Promise<(offset: number) => number> {
  const header = await buffer(createReadStream(path, { end: HEADER.maxBytes }));
  const readWord = (position: number): number => Number(header.readBigUInt64LE(position));
  const segments = Array.from(
    { length: header.readUInt16LE(HEADER.entryCount) },
    (_, index) => readWord(HEADER.tableOffset) + index * header.readUInt16LE(HEADER.entrySize),
  )
    .filter((position) => header.readUInt32LE(position) === PT_LOAD)
    .map((position) => ({
      start: readWord(position + SEGMENT.offset),
      size: readWord(position + SEGMENT.size),
      address: readWord(position + SEGMENT.address),
    }));
  return (offset) => {
    const segment = segments.find(({ start, size }) => offset >= start && offset < start + size);
    return segment ? offset - segment.start + segment.address : offset;
  };
}
