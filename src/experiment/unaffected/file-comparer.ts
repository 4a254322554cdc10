import { lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { type DigestCache, getFileStamp } from "../isolation/file-contents.ts";
import { stripElf } from "./elf.ts";

/** A larger file is not read into memory, so it is equivalent only if it is identical. */
export const MAX_BUFFERED_BYTES = 2 ** 29;
const PYC = { flagsOffset: 4, timestampOffset: 8, timestampEnd: 12 };
/** The lines of Go's embedded build information that name the commit. Each group has a fixed length. */
const GO_VCS_STAMPS = [
  { prefix: "\nbuild\tvcs.revision=", pattern: /^()([\da-f]{40,64})\n/ },
  { prefix: "\nbuild\tvcs.time=", pattern: /^()([\dT:-]{19})Z\n/ },
  { prefix: "\nmod\t", pattern: /^(\S+\tv\S+[.-])(\d{14}-[\da-f]{12})/ },
];
const MAX_STAMP_BYTES = 512;

/** Compares the sides' versions of a path, apart from what differs between any two builds of the same source. */
export class FileComparer {
  private readonly results = new Map<string, boolean>();
  private readonly checkouts: Readonly<Record<Side, string>>;
  private readonly digests: DigestCache;

  constructor(checkouts: Readonly<Record<Side, string>>, digests: DigestCache) {
    this.checkouts = checkouts;
    this.digests = digests;
  }

  /** Returns undefined if the side has no such entry. */
  readStats(side: Side, relativePath: string): Stats | undefined {
    try {
      return lstatSync(join(this.checkouts[side], relativePath), { throwIfNoEntry: false });
    } catch {
      // A parent is a file, or is not searchable.
      return undefined;
    }
  }

  /**
   * Compares existence, type, mode, link target and content, but not a directory's entries. `isProgram` permits an ELF
   * file to differ in build ID and debug information, which would matter to a process that reads it as data.
   */
  async areEquivalent(relativePath: string, isProgram: boolean): Promise<boolean> {
    const [base, patch] = SIDES.map((side) => this.readStats(side, relativePath));
    if (!base || !patch) return base === patch;
    if (base.mode !== patch.mode) return false;
    if (!base.isFile() && !base.isSymbolicLink()) return base.isDirectory();
    if (base.ino === patch.ino && base.dev === patch.dev) return true;
    if (base.size !== patch.size && !isProgram) return false;
    const key = `${isProgram}:${getFileStamp(base)}:${getFileStamp(patch)}:${relativePath}`;
    const result =
      this.results.get(key) ??
      (await this.compareContents(relativePath, base, patch, isProgram).catch(() => false));
    this.results.set(key, result);
    return result;
  }

  private async compareContents(
    relativePath: string,
    base: Stats,
    patch: Stats,
    isProgram: boolean,
  ): Promise<boolean> {
    const getPath = (side: Side): string => join(this.checkouts[side], relativePath);
    if (Math.max(base.size, patch.size) > MAX_BUFFERED_BYTES) {
      const [first, second] = await Promise.all(SIDES.map((side) => this.digests.getDigest(getPath(side))));
      return first !== undefined && first === second;
    }
    const readParts = (side: Side): Buffer[] => {
      const content = base.isFile() ? readFileSync(getPath(side)) : readlinkSync(getPath(side), "buffer");
      maskCheckoutPath(content, this.checkouts[side]);
      if (relativePath.endsWith(".pyc")) maskSourceTimestamp(content);
      const parts = isProgram ? stripElf(content) : undefined;
      if (parts) maskGoVcsStamps(content);
      return parts ?? [content];
    };
    const [baseParts, patchParts] = [readParts("base"), readParts("patch")];
    return (
      baseParts.length === patchParts.length &&
      baseParts.every((part, index) => part.equals(patchParts[index] as Buffer))
    );
  }
}

function* findOffsets(content: Buffer, text: string): Generator<number> {
  for (let offset = content.indexOf(text); offset >= 0; offset = content.indexOf(text, offset + 1))
    yield offset;
}

/** The checkouts' paths differ only in their last character. A path into the other side's checkout stays different. */
function maskCheckoutPath(content: Buffer, checkout: string): void {
  const length = Buffer.byteLength(checkout);
  for (const offset of findOffsets(content, checkout)) content[offset + length - 1] = 0;
}

/** PEP 552: unless a flag is set, the header holds the source's modification time. */
function maskSourceTimestamp(content: Buffer): void {
  if (content.length >= PYC.timestampEnd && content.readUInt32LE(PYC.flagsOffset) === 0)
    content.fill(0, PYC.timestampOffset, PYC.timestampEnd);
}

function maskGoVcsStamps(content: Buffer): void {
  for (const { prefix, pattern } of GO_VCS_STAMPS) {
    for (const offset of findOffsets(content, prefix)) {
      const start = offset + prefix.length;
      const [, kept = "", stamp = ""] =
        pattern.exec(content.toString("latin1", start, start + MAX_STAMP_BYTES)) ?? [];
      content.fill(0, start + kept.length, start + kept.length + stamp.length);
    }
  }
}
