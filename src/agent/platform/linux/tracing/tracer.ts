import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listNamedPrograms, sampleProcess } from "./sampling.ts";
import { type AccessRecord, parseTrace } from "./trace-file.ts";
import tracerScript from "./tracer.pl?raw";

/** The arguments and variables with which a job's shell is started. The last argument is the user's command. */
export interface Invocation {
  readonly argv: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}

interface Trace {
  readonly file: string;
  /** The records that replace those of `file` if tracing is unavailable. */
  readonly sampledRecords: Set<string>;
  readonly samplingTimer: NodeJS.Timeout;
}

const UNAVAILABLE_RECORD = "gunavailable\0";
const SAMPLING_INTERVAL_MS = 5;

/** Records the file accesses of every job that starts in a scope between `start` and `stop`. */
export class Tracer {
  private readonly traces = new Map<string, Trace>();
  private readonly listProcesses: (scope: string) => number[];
  /** The system's Perl comes first: one on PATH may be a version manager's shim. */
  private readonly perl = ["/usr/bin", ...(process.env.PATH?.split(":") ?? [])]
    .map((directory) => join(directory, "perl"))
    .find((path) => path.startsWith("/") && existsSync(path));

  constructor(listProcesses: (scope: string) => number[]) {
    this.listProcesses = listProcesses;
  }

  start(scope: string, directory: string): void {
    clearInterval(this.traces.get(scope)?.samplingTimer);
    mkdirSync(directory, { recursive: true });
    const file = join(directory, scope);
    writeFileSync(file, this.perl ? "" : UNAVAILABLE_RECORD);
    const samplingTimer = setInterval(() => this.sampleScope(scope), SAMPLING_INTERVAL_MS).unref();
    this.traces.set(scope, { file, sampledRecords: new Set(), samplingTimer });
  }

  stop(scope: string): AccessRecord {
    const { file, sampledRecords, samplingTimer } = this.getTrace(scope);
    clearInterval(samplingTimer);
    this.traces.delete(scope);
    const text = readFileSync(file, "utf8");
    rmSync(file);
    return parseTrace(text.startsWith(UNAVAILABLE_RECORD) ? text + [...sampledRecords].join("\0") : text);
  }

  isTracing(scope: string): boolean {
    return this.traces.has(scope);
  }

  /** Returns `invocation` unchanged unless `scope` is being traced. */
  wrapInvocation(scope: string, invocation: Invocation): Invocation {
    const trace = this.traces.get(scope);
    if (trace === undefined) return invocation;
    for (const record of listNamedPrograms(invocation.argv.at(-1) ?? "", invocation.env))
      trace.sampledRecords.add(record);
    if (this.perl === undefined) return invocation;
    return {
      argv: [this.perl, "-e", tracerScript, process.arch, trace.file, ...invocation.argv],
      // Suppresses Perl's warning about a locale that is not installed. The script removes the variable.
      env: { ...invocation.env, PERL_BADLANG: "0" },
    };
  }

  private getTrace(scope: string): Trace {
    const trace = this.traces.get(scope);
    if (trace === undefined) throw new Error(`The scope ${scope} is not being traced.`);
    return trace;
  }

  /** The first record tells whether tracing works, and sampling ends if it does. */
  private sampleScope(scope: string): void {
    const { file, sampledRecords, samplingTimer } = this.getTrace(scope);
    const text = existsSync(file) ? readFileSync(file, "utf8") : "";
    if (text.startsWith(UNAVAILABLE_RECORD)) {
      for (const record of this.listProcesses(scope).flatMap(sampleProcess)) sampledRecords.add(record);
    } else if (text !== "") clearInterval(samplingTimer);
  }
}
