import { appendFile } from "node:fs/promises";
import type { Round } from "../../result/log.ts";
import { SIDES } from "../../result/verdicts.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import type { Isolation } from "../isolation/isolation.ts";
import { getPathPrefixes } from "../isolation/project-files.ts";
import { type Accesses, collectAccesses } from "./accesses.ts";
import { type CheckoutDiff, diffCheckouts } from "./checkout-diff.ts";
import { FileComparer } from "./file-comparer.ts";
import { FootprintReader } from "./footprint.ts";
import { findReachableDifference } from "./reachability.ts";

const SHARED_LIBRARY = /\.(so(\.\d+)*|node)$/;

interface DetectorContext {
  readonly isolation: Isolation;
  /** What the commands inherit. */
  readonly environment: NodeJS.ProcessEnv;
  /** Receives a line for each task, with the reason why it is measured. */
  readonly logFile: string;
}

/** Decides from a task's traced first round whether both sides run identical code on identical input. */
export class UnaffectedDetector {
  private readonly context: DetectorContext;
  private readonly comparer: FileComparer;
  private readonly diff: CheckoutDiff;
  private readonly footprints: FootprintReader;
  /** The paths of the checkouts that the trials of earlier tasks modified. */
  private readonly trialOutputs = new Set<string>();

  private constructor(context: DetectorContext, comparer: FileComparer, diff: CheckoutDiff) {
    this.context = context;
    this.comparer = comparer;
    this.diff = diff;
    this.footprints = new FootprintReader(context.isolation.files, diff, context.environment);
  }

  /** Call it after the builds and before any trial, since a trial may overwrite its input. */
  static async open(context: DetectorContext): Promise<UnaffectedDetector> {
    const { files, verifier } = context.isolation;
    const comparer = new FileComparer(files.checkouts, verifier.digests);
    return new UnaffectedDetector(context, comparer, await diffCheckouts(files, comparer));
  }

  /** Call it once for each task, directly after `firstRound`. */
  async isUnaffected(task: MeasuredTask, firstRound: Round): Promise<boolean> {
    const reason = await this.findReasonToMeasure(task, firstRound).catch(getErrorMessage);
    await appendFile(
      this.context.logFile,
      `${task.name}: ${reason ? `measured: ${reason}` : "unaffected"}\n`,
    );
    return reason === undefined;
  }

  private async findReasonToMeasure(task: MeasuredTask, { trials }: Round): Promise<string | undefined> {
    const { isolation } = this.context;
    const [base, patch] = SIDES.map((side) => isolation.getTrialRecord(task.name, side));
    if (!base || !patch) return "only one side was traced";
    const accesses = collectAccesses({ base, patch }, isolation.files);
    const accessedDifference = await this.findAccessedDifference(accesses);
    for (const path of accesses.modified) this.trialOutputs.add(path);
    if (accessedDifference !== undefined) return `it accesses ${accessedDifference}, which differs`;

    const [gap] = [...base.gaps, ...patch.gaps, ...isolation.buildGaps];
    if (gap) return `a trace is incomplete (${gap})`;
    if (trials.some(({ leftovers }) => leftovers)) return "it leaves processes running";
    const metricNames = trials.map(({ samples }) =>
      JSON.stringify(samples.flatMap(({ name, role }) => (role === "secondary" ? [] : name)).sort()),
    );
    if (metricNames[0] !== metricNames[1]) return "the sides report different metrics";
    if (accesses.loadedByOneSide[0]) return `only one side loads ${accesses.loadedByOneSide[0]}`;
    const [link] = this.diff.structuralDifferences;
    if (link !== undefined) return `the link target or file type of ${link} differs`;
    const footprint = this.footprints.readFootprint(task, accesses);
    const reachable =
      findReachableDifference(this.diff, footprint, this.footprints.readReferences) ??
      isolation.verifier
        .listDifferingOutputs()
        .find((path) => footprint.references.some((references) => references.mayName(path, "data")));
    return reachable && `another trial could access ${reachable}, which differs`;
  }

  private async findAccessedDifference(accesses: Accesses): Promise<string | undefined> {
    const { differences, unmatched, skipped, directories } = this.diff;
    for (const path of accesses.probed) {
      // Tools look for `.git` to find the project's root, and pytest looks in each directory for `pyvenv.cfg`.
      const isAbsent = (): boolean => SIDES.every((side) => !this.comparer.readStats(side, path));
      if (path === ".git" || (path.startsWith(".git/") && isAbsent())) continue;
      const prefixes = getPathPrefixes(path);
      const difference = prefixes.find((prefix) => differences.has(prefix));
      if (difference !== undefined && this.isUnopenedDocument(difference, accesses)) continue;
      if (difference !== undefined) return difference;
      if (accesses.modified.has(path)) {
        if (prefixes.some((prefix) => skipped.has(prefix))) return path;
        continue;
      }
      if (this.trialOutputs.has(path) && !path.includes("__pycache__")) return path;
      const isProgram =
        !accesses.loaded.has(path) || accesses.executed.has(path) || SHARED_LIBRARY.test(path);
      if (!(await this.comparer.areEquivalent(path, isProgram))) return path;
    }
    for (const source of accesses.aliased) {
      const difference = [...differences].find((path) => source === "." || path.startsWith(`${source}/`));
      if (difference !== undefined) return difference;
    }
    const entries = [...accesses.listed].flatMap((directory) => directories.get(directory) ?? []);
    const outputs = this.context.isolation.verifier.listDifferingOutputs();
    return (
      entries.find((path) => unmatched.has(path)) ?? outputs.find((path) => accesses.externalProbed.has(path))
    );
  }

  /** pytest queries the type of each entry of a directory. Code that uses a document's size must name or list it. */
  private isUnopenedDocument(path: string, { loaded, modified, aliased }: Accesses): boolean {
    const [base, patch] = SIDES.map((side) => this.comparer.readStats(side, path));
    return (
      this.diff.files.get(path) === "document" &&
      base?.isFile() === true &&
      base.mode === patch?.mode &&
      ![loaded, modified, aliased, this.diff.unmatched].some((paths) => paths.has(path))
    );
  }
}
