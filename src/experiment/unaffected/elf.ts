// The layout of ELF64 is that of the System V ABI, chapter 4.

interface Section {
  readonly name: string;
  readonly isLoaded: boolean;
  readonly start: number;
  readonly end: number;
}

const SIGNATURE = Buffer.from("\x7fELF\x02\x01", "latin1");
const HEADER = { size: 64, tableOffset: 40, sectionCount: 60, nameSectionIndex: 62 };
const SECTION = { size: 64, type: 4, flags: 8, offset: 24, length: 32 };
const SHT_NOBITS = 8;
const SHF_ALLOC = 2n;
const BUILD_ID_SECTION = /^\.note\.(gnu\.build-id|go\.buildid)$/;
const DEBUG_SECTION = /^\.(z?debug_|gnu_debuglink$|symtab$|(sh)?strtab$)/;
const CONSTANT_SECTION = /^\.(rodata|data|noptrdata|dynstr)/;

/**
 * Returns the parts of an executable or library that can affect its execution: everything except its build IDs, and
 * the debug information and symbols that are not loaded. Returns undefined unless `content` is little-endian ELF64.
 */
export function stripElf(content: Buffer): Buffer[] | undefined {
  const sections = parseSections(content);
  if (!sections) return undefined;
  const table = sections.at(-1) as Section;
  const excluded = sections.filter(
    (section) =>
      section === table ||
      BUILD_ID_SECTION.test(section.name) ||
      (!section.isLoaded && DEBUG_SECTION.test(section.name)),
  );
  const parts = [content.subarray(0, HEADER.tableOffset)];
  let offset = HEADER.tableOffset + 8;
  for (const { start, end, isLoaded } of excluded.sort((a, b) => a.start - b.start)) {
    const part = content.subarray(offset, start);
    // The padding before a section that is not loaded depends on the size of the compressed section before it.
    parts.push(isLoaded ? part : part.subarray(0, part.findLastIndex((byte) => byte !== 0) + 1));
    offset = Math.max(offset, end);
  }
  return [...parts, content.subarray(offset)];
}

/** Returns the sections that hold a program's string literals, or undefined unless `content` is little-endian ELF64. */
export function extractElfConstants(content: Buffer): Buffer | undefined {
  const sections = parseSections(content)?.filter(({ name }) => CONSTANT_SECTION.test(name));
  return sections && Buffer.concat(sections.map(({ start, end }) => content.subarray(start, end)));
}

/** The last element is the section header table itself. */
function parseSections(content: Buffer): Section[] | undefined {
  if (content.length < HEADER.size || !content.subarray(0, SIGNATURE.length).equals(SIGNATURE))
    return undefined;
  const readOffset = (position: number): number => Number(content.readBigUInt64LE(position));
  const tableStart = readOffset(HEADER.tableOffset);
  const sectionCount = content.readUInt16LE(HEADER.sectionCount);
  const nameSectionIndex = content.readUInt16LE(HEADER.nameSectionIndex);
  const tableEnd = tableStart + sectionCount * SECTION.size;
  if (nameSectionIndex >= sectionCount || tableEnd > content.length) return undefined;
  const namesStart = readOffset(tableStart + nameSectionIndex * SECTION.size + SECTION.offset);
  const sections = Array.from({ length: sectionCount }, (_, index): Section => {
    const header = tableStart + index * SECTION.size;
    const nameStart = namesStart + content.readUInt32LE(header);
    const start = readOffset(header + SECTION.offset);
    const hasContent = content.readUInt32LE(header + SECTION.type) !== SHT_NOBITS;
    return {
      name: content.toString("latin1", nameStart, content.indexOf(0, nameStart)),
      isLoaded: (content.readBigUInt64LE(header + SECTION.flags) & SHF_ALLOC) !== 0n,
      start,
      end: start + (hasContent ? readOffset(header + SECTION.length) : 0),
    };
  });
  return [...sections, { name: "", isLoaded: false, start: tableStart, end: tableEnd }];
}
