import { join } from "node:path";
import {
  type AccessRecord,
  mergeRecords,
  type TraceGap,
} from "../../agent/platform/linux/tracing/trace-file.ts";
import type { Redirection } from "../../agent/redirection.ts";
import { expandTasks } from "../../config/tasks.ts";
import { getCheckoutPath } from "../../hosts/host.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import type { BuildContext } from "../build/builds.ts";
import { getHosts } from "../cluster/cluster.ts";
import { getTrialScope, type TrialContext } from "../trial/trial-context.ts";
import { createLinkOverlays, createPrivateRoot, planRedirection } from "./plan-redirection.ts";
import { listProjectFiles, type ProjectFiles } from "./project-files.ts";
import { IsolationVerifier, type Provenance, type Violation } from "./verifier.ts";

export type { AccessRecord, TraceGap };

export const BUILD_SCOPE = "build";

type IsolationContext = Omit<BuildContext, "isolation">;

export interface TracedBuild {
  readonly record: AccessRecord;
  readonly provenance: Provenance;
}

const EXPLANATIONS: Readonly<Record<Violation["kind"], string>> = {
  "work-tree":
    "That file is in the work tree, not in its checkout, so both sides would run the same code. Remove the symbolic link, setting or absolute path that leads there: commands run at the root of their side's checkout.",
  "other-checkout":
    "That file is in the other side's checkout, so both sides would run the same code. Have `build` link or install the project only inside its own checkout, as with a virtual environment in .venv.",
  "shared-output":
    "Both sides share that path, and the other side wrote it, so both would run the same code. Have `build` write into its checkout, as with `make install PREFIX=$PWD/.local` or a virtual environment in .venv, and use it from there.",
  prebuilt:
    "That file was built or installed from this project outside its checkout, so both sides would run the same code. Have `build` make it in each side's checkout, and use it from there. If it is a third-party tool, keep it in .tools/ or outside the work tree.",
};

/** Keeps each side on its own version of the project: redirects shared locations, then traces and verifies the rest. */
export class Isolation {
  readonly files: ProjectFiles;
  readonly verifier: IsolationVerifier;
  /** Why the builds' effects outside the checkouts may be unknown. A download is no such reason. */
  readonly buildGaps = new Set<TraceGap>();
  /** What each side's build and harness compilation accessed in this run. */
  readonly buildRecords: Readonly<Record<Side, AccessRecord[]>> = { base: [], patch: [] };
  private readonly context: IsolationContext;
  private readonly redirection: Redirection;
  private readonly trialRecords = {
    base: new Map<string, AccessRecord>(),
    patch: new Map<string, AccessRecord>(),
  };

  private readonly seedRecords = {
    base: new Map<string, AccessRecord>(),
    patch: new Map<string, AccessRecord>(),
  };

  private constructor(context: IsolationContext, files: ProjectFiles, redirection: Redirection) {
    this.context = context;
    this.files = files;
    this.redirection = redirection;
    this.verifier = new IsolationVerifier(files, redirection.tools, {
      ...context.environment,
      ...context.config.env,
    });
  }

  /** From then on, the local agent redirects every command that it starts. */
  static async open(context: IsolationContext): Promise<Isolation> {
    const { repository, sources, config, host, environment } = context;
    const files = await listProjectFiles(repository, sources, host);
    const redirection = await planRedirection(repository, files, config, { ...environment, ...config.env });
    await host.agent.setRedirection(redirection);
    return new Isolation(context, files, redirection);
  }

  /**
   * What the commands of the side's first trial of `taskName` executed and loaded, seeds, services and hooks included.
   * Undefined until that trial has succeeded. The record is complete if its `gaps` are empty.
   */
  getTrialRecord(taskName: string, side: Side): AccessRecord | undefined {
    return this.trialRecords[side].get(taskName);
  }

  /** Records that the first trials of `sourceTask` also ran `targetTask`, in the same processes. */
  shareTrialRecords(sourceTask: string, targetTask: string): void {
    for (const records of Object.values(this.trialRecords)) {
      const record = records.get(sourceTask);
      if (record && !records.has(targetTask)) records.set(targetTask, record);
    }
  }

  /** Adds to a fresh checkout what the redirection refers to. */
  async prepareCheckout(side: Side): Promise<void> {
    const { host, config, environment } = this.context;
    const checkout = getCheckoutPath(host, side);
    if (this.redirection.tools.includes("npm-global")) await createPrivateRoot(checkout);
    await createLinkOverlays(checkout, this.files, [
      environment,
      ...expandTasks(config).map(({ env }) => env),
    ]);
  }

  /** Traces `build`, which runs its command in `BUILD_SCOPE`. `reset` restores the checkout before a second attempt. */
  async traceBuild(
    side: Side,
    build: () => Promise<unknown>,
    reset: () => Promise<void>,
  ): Promise<TracedBuild> {
    const startMs = Date.now();
    const { records } = await this.traceScopes([BUILD_SCOPE], build, reset);
    const record = records[0] as AccessRecord;
    if (record.gaps.includes("unavailable")) this.verifier.addUntracedBuild(side, startMs);
    return this.verifyBuild(side, record);
  }

  /** Traces `prepare`, in which harnesses compile both sides' benchmarks. */
  async traceHarnesses<Value>(prepare: () => Promise<Value>): Promise<Value> {
    const { value, records } = await this.traceScopes(SIDES.map(getTrialScope), prepare);
    for (const [index, side] of SIDES.entries()) {
      rejectViolation(await this.verifier.findBuildViolation(side, records[index] as AccessRecord), "build");
      this.buildRecords[side].push(records[index] as AccessRecord);
    }
    return value;
  }

  /** Traces `seed`, which seeds the side's services. Its accesses become part of the side's trial record. */
  async traceSeed(
    { task, side, scope, cluster, seedName }: TrialContext,
    seed: () => Promise<void>,
  ): Promise<void> {
    if (cluster.isAdditional || Object.values(task.services).every((service) => service.seed === undefined))
      return seed();
    const { records } = await this.traceScopes([scope], seed);
    this.seedRecords[side].set(seedName, records[0] as AccessRecord);
  }

  /** Traces and verifies `runTrial` if it is the first trial of `trialContext`. That trial must not be a measured one. */
  async traceFirstTrial<Value>(trialContext: TrialContext, runTrial: () => Promise<Value>): Promise<Value> {
    const { task, side, scope, cluster } = trialContext;
    if (cluster.isAdditional || this.trialRecords[side].has(task.name)) return runTrial();
    const { value, records } = await this.traceScopes([scope], runTrial);
    const seedRecord = this.seedRecords[side].get(trialContext.seedName);
    const local = seedRecord
      ? mergeRecords([seedRecord, records[0] as AccessRecord])
      : (records[0] as AccessRecord);
    const isRemote = getHosts(cluster).some(({ agent }) => agent !== this.context.host.agent);
    const record: AccessRecord = isRemote ? { ...local, gaps: [...local.gaps, "remote"] } : local;
    this.trialRecords[side].set(task.name, record);
    this.verifier.addProvenance(side, await this.verifier.computeProvenance(side, record, "trial"));
    rejectViolation(await this.verifier.findTrialViolation(side, record), `trial of ${task.name}`);
    return value;
  }

  private async verifyBuild(side: Side, record: AccessRecord): Promise<TracedBuild> {
    rejectViolation(await this.verifier.findBuildViolation(side, record), "build");
    for (const gap of record.gaps) if (gap !== "network") this.buildGaps.add(gap);
    const provenance = await this.verifier.computeProvenance(side, record, "build");
    this.verifier.addProvenance(side, provenance);
    this.buildRecords[side].push(record);
    return { record, provenance };
  }

  /** Returns one record for each of `scopes`. Repeats `action` untraced if tracing conflicts with one of its processes. */
  private async traceScopes<Value>(
    scopes: readonly string[],
    action: () => Promise<Value>,
    reset?: () => Promise<void>,
  ): Promise<{ value: Value; records: AccessRecord[] }> {
    const { host, signal, note } = this.context;
    for (const scope of scopes) await host.agent.startTrace(scope, join(host.directory, "traces"));
    const attempt = action();
    await Promise.allSettled([attempt]);
    const records = await Promise.all(scopes.map((scope) => host.agent.stopTrace(scope))).catch(
      async (error) => {
        // The action's error names the cause, such as a lost agent, with more context.
        await attempt;
        throw error;
      },
    );
    const gaps = records.flatMap((record) => record.gaps);
    if (gaps.includes("unavailable")) {
      note(
        "Noisegate verified only by sampling that each side runs its own code, and skipped no task: tracing needs `perl`, and permission to use ptrace.",
      );
    }
    if (!gaps.includes("conflict") || signal?.aborted) return { value: await attempt, records };
    note(
      "A command uses ptrace or a setuid program such as sudo, so it was repeated untraced, and is verified only up to that point.",
    );
    await reset?.();
    return { value: await action(), records };
  }
}

/** The error names no side, so it cannot be accepted as a broken base. */
function rejectViolation(violation: Violation | undefined, activity: string): void {
  if (!violation) return;
  throw new UserError(
    `The ${violation.side}'s ${activity} loads ${violation.path}. ${EXPLANATIONS[violation.kind]}`,
  );
}
