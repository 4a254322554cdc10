import { readFile } from "node:fs/promises";
import { basename, join, normalize } from "node:path";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { getOrInsert } from "../../util/maps.ts";
import { isTracked, type ProjectFiles } from "../isolation/project-files.ts";
import type { StackFrame } from "./profiler.ts";
import { type ChangedLine, findFunctionEnd, parseDefinitionName, splitSymbol } from "./source-text.ts";

const NATIVE_SOURCE = /\.(c|cc|cpp|cxx|h|hh|hpp|rs)$/;
const LIBRARY_NAMESPACES = new Set(["std", "core", "alloc", "__gnu_cxx", "benchmark", "criterion", "divan"]);
/** The version in the directory of a crate, Go module or pnpm package. A function keeps its key when that changes. */
const PACKAGE_VERSION = /[-@]v?\d+\.\d+\.\d+[^/]*(?=\/)/g;
/** The search for the definitions of symbols reads at most this much source, changed files first. */
const MAX_INDEXED_BYTES = 50e6;

/** A stack frame, related to the repository and to the diff. */
export interface LocatedFrame {
  /** Identifies the function on both sides. */
  readonly key: string;
  readonly name: string;
  readonly file: string;
  readonly inRepository: boolean;
  /** The line that was executing. */
  readonly line?: number;
  readonly startLine?: number;
  /** The function's lines that the patch changed. Empty on the base. */
  readonly changedLines: readonly number[];
}

interface Definition {
  readonly file: string;
  readonly startLine: number;
}

interface SymbolIndex {
  readonly definitions: Map<string, Definition[]>;
  readonly crateNames: Set<string>;
}

/** Finds each frame's function in its side's checkout on this machine. */
export class SourceLocator {
  private readonly files: ProjectFiles;
  private readonly readChangedLines: (file: string) => Promise<ChangedLine[]>;
  private readonly filesByName: Map<string, string[]>;
  private readonly frames = new Map<string, Promise<LocatedFrame>>();
  private readonly sources = new Map<string, Promise<string[]>>();
  private readonly changes = new Map<string, Promise<ChangedLine[]>>();
  private readonly symbolIndexes = new Map<string, Promise<SymbolIndex>>();

  constructor(files: ProjectFiles, readChangedLines: (file: string) => Promise<ChangedLine[]>) {
    this.files = files;
    this.readChangedLines = readChangedLines;
    this.filesByName = Map.groupBy(files.tracked, (file) => basename(file));
  }

  /** `checkout` is the side's directory on the host that recorded `frame`. */
  locateFrame(frame: StackFrame, side: Side, checkout: string): Promise<LocatedFrame> {
    const { name, file, line, startLine, address } = frame;
    const key = [side, checkout, name, file, line, startLine, address?.module].join("\0");
    return getOrInsert(this.frames, key, () => this.createFrame(frame, side, checkout));
  }

  private async createFrame(frame: StackFrame, side: Side, checkout: string): Promise<LocatedFrame> {
    const { name, line, address } = frame;
    const isBareSymbol = frame.file === undefined && address?.module.startsWith(`${checkout}/`);
    const definition = isBareSymbol ? await this.findSymbol(name, side) : undefined;
    const { file, inRepository } = this.resolvePath(definition?.file ?? frame.file ?? "", checkout);
    const key = `${inRepository ? file : file.replace(PACKAGE_VERSION, "")}\0${name}`;
    const located = { key, name, file, inRepository, line, changedLines: [] };
    if (!inRepository) return { ...located, startLine: frame.startLine };
    const lines = await this.readSource(side, file);
    const startLine = frame.startLine ?? definition?.startLine ?? findStartLine(lines, frame);
    if (side === "base" || !this.files.changed.includes(file)) return { ...located, startLine };
    const endLine = startLine === undefined ? 0 : findFunctionEnd(lines, startLine);
    const isInFunction = ({ line: changedLine, isDeletion }: ChangedLine): boolean =>
      (changedLine >= (startLine ?? 1) && changedLine <= endLine - Number(isDeletion)) ||
      (changedLine === line && !isDeletion);
    const changes = await getOrInsert(this.changes, file, () => this.readChangedLines(file));
    return { ...located, startLine, changedLines: changes.filter(isInFunction).map(({ line }) => line) };
  }

  /** A build cache may give one side the paths of the other's checkout. */
  private resolvePath(path: string, checkout: string): Pick<LocatedFrame, "file" | "inRepository"> {
    if (path === "") return { file: "", inRepository: false };
    const normalized = normalize(path);
    const roots = [checkout, ...SIDES.map((side) => this.files.checkouts[side]), this.files.workTree];
    const root = roots.find((directory) => normalized.startsWith(`${directory}/`));
    if (root !== undefined) {
      const file = normalized.slice(root.length + 1);
      return { file, inRepository: isTracked(this.files, file) && !/(^|\/)node_modules\//.test(file) };
    }
    if (normalized.startsWith("/")) return { file: normalized, inRepository: false };
    // The JVM gives a suffix of the path. With -trimpath, Go prefixes the path with the module's name.
    const suffix = normalized.replace(/^(\.\.\/)+/, "");
    const hasModulePrefix = /^[^/]+\.[^/]+\/[^@]+$/.test(suffix);
    const file = this.filesByName
      .get(basename(suffix))
      ?.find((file) => `/${file}`.endsWith(`/${suffix}`) || (hasModulePrefix && suffix.endsWith(`/${file}`)));
    return { file: file ?? normalized, inRepository: file !== undefined };
  }

  /** Finds the definition of a symbol of a program that has no debug information. */
  private async findSymbol(symbol: string, side: Side): Promise<Definition | undefined> {
    const words = splitSymbol(symbol);
    const [namespace = "", name = "", qualifiers] = [words[0], words.at(-1), words.slice(0, -1)];
    if (qualifiers.length > 0 && LIBRARY_NAMESPACES.has(namespace)) return undefined;
    const { definitions, crateNames } = await getOrInsert(this.symbolIndexes, side, () =>
      this.indexSymbols(side),
    );
    let best: (Definition & { matchCount: number }) | undefined;
    for (const definition of definitions.get(name) ?? []) {
      const text = [definition.file, ...(await this.readSource(side, definition.file))].join("\n");
      const matchCount = qualifiers.filter((qualifier) => text.includes(qualifier)).length;
      const isPlausible = definition.file.endsWith(".rs")
        ? qualifiers.length > 0 && crateNames.has(namespace)
        : matchCount === qualifiers.length;
      if (isPlausible && matchCount > (best?.matchCount ?? -1)) best = { ...definition, matchCount };
    }
    return best;
  }

  private async indexSymbols(side: Side): Promise<SymbolIndex> {
    const index: SymbolIndex = { definitions: new Map(), crateNames: new Set() };
    for (const manifest of this.filesByName.get("Cargo.toml") ?? []) {
      const text = (await this.readSource(side, manifest)).join("\n");
      for (const [, name = ""] of text.matchAll(/^name\s*=\s*["']([\w-]+)/gm))
        index.crateNames.add(name.replaceAll("-", "_"));
    }
    let byteCount = 0;
    for (const file of new Set([...this.files.changed, ...this.files.tracked])) {
      if (!NATIVE_SOURCE.test(file) || byteCount > MAX_INDEXED_BYTES) continue;
      // Any file may be the root of a crate, which is then named after it.
      if (file.endsWith(".rs")) index.crateNames.add(basename(file, ".rs").replaceAll("-", "_"));
      for (const [lineIndex, line] of (await this.readSource(side, file)).entries()) {
        byteCount += line.length;
        const name = parseDefinitionName(line);
        if (name) getOrInsert(index.definitions, name, () => []).push({ file, startLine: lineIndex + 1 });
      }
    }
    return index;
  }

  /** A file that only the other side has is empty. */
  private readSource(side: Side, file: string): Promise<string[]> {
    const path = join(this.files.checkouts[side], file);
    return getOrInsert(this.sources, path, async () =>
      (await readFile(path, "utf8").catch(() => "")).split("\n"),
    );
  }
}

/** Returns the closest definition of the frame's function, at or before the line that was executing. */
function findStartLine(lines: readonly string[], { name, line }: StackFrame): number | undefined {
  const functionName = splitSymbol(name).at(-1);
  const index = lines
    .slice(0, line)
    .findLastIndex(
      (text) =>
        functionName !== undefined &&
        text.includes(functionName) &&
        parseDefinitionName(text) === functionName,
    );
  return index < 0 ? undefined : index + 1;
}
