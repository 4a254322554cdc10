import { spawn } from "node:child_process";
import { closeSync, fstatSync, mkdirSync, openSync, rmSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { computeSum } from "../../../stats/summary.ts";
import { getAffinityPrefix } from "./cpu-affinity.ts";
import launch from "./launch.sh?raw";
import { signalProcess } from "./process-table.ts";
import type { Invocation } from "./tracing/tracer.ts";
import { parseShellTimes } from "./usage-meter.ts";

/** What a shell cannot change after its start. */
export interface ShellSpec {
  readonly cwd: string;
  /** The path of its output log. */
  readonly log: string;
  /** The path for its standard output, if that is separate from `log`. */
  readonly stdout?: string;
  /** Whether it is restricted to the one CPU that all pinned jobs share. */
  readonly isPinned?: boolean;
  /**
   * Whether the scope's next job may run in the same shell, which saves several milliseconds. The command must `exec`
   * a program, since the shell's own state, such as `$$`, is then the same for each job.
   */
  readonly reusesShell?: boolean;
}

export interface ShellCommandRequest {
  readonly mark: number;
  readonly command: string;
}

export interface ShellListener {
  /** The process `pid`, which will run the command, has reached the start barrier. */
  onWaiting(pid: number): void;
  /** `exitTime` is on the agent's monotonic clock, in milliseconds. */
  onExit(exit: { status: number; exitTime: number; cpuSeconds: number }): void;
  /** The shell itself has exited. */
  onClose(): void;
}

/** A process that runs launch.sh. It leads the session and the process group of its commands. */
export class Shell {
  readonly pid: number;
  private readonly spec: ShellSpec;
  private readonly control: Duplex;
  /** The inode of each output file that the shell has open, by path. */
  private readonly outputInodes: ReadonlyMap<string, number>;
  private listener: ShellListener | undefined;
  private lines: string[] = [];
  private exitTime = 0;
  private totalCpuSeconds = 0;
  private commandCount = 0;
  private hasCommandExited = false;

  /** The shell starts on `first`, which `run` must be called with next. */
  constructor(
    spec: ShellSpec,
    first: ShellCommandRequest,
    createInvocation: (argv: readonly string[]) => Invocation,
  ) {
    this.spec = spec;
    using descriptors = new DisposableStack();
    const log = descriptors.adopt(openEmptyFile(spec.log), closeSync);
    const stdout = spec.stdout === undefined ? log : descriptors.adopt(openEmptyFile(spec.stdout), closeSync);
    this.outputInodes = new Map([
      [spec.log, fstatSync(log).ino],
      [spec.stdout ?? spec.log, fstatSync(stdout).ino],
    ]);
    // Without --norc, bash reads ~/.bashrc when it detects that sshd started it.
    const { argv, env } = createInvocation([
      ...getAffinityPrefix(spec.isPinned === true),
      ...["bash", "--norc", "-c", launch, "bash"],
      ...[spec.reusesShell ? "repeat" : "once", String(first.mark), first.command],
    ]);
    const child = spawn(argv[0] as string, argv.slice(1), {
      cwd: spec.cwd,
      env,
      detached: true,
      stdio: ["ignore", stdout, log, "pipe"],
    });
    child.on("error", () => {});
    if (child.pid === undefined) throw new Error(`Cannot start bash in ${spec.cwd}. Check that both exist.`);
    this.pid = child.pid;
    this.control = (child.stdio[3] as Duplex)
      .on("error", () => {})
      .on("close", () => this.listener?.onClose());
    createInterface({ input: this.control })
      .on("error", () => {})
      .on("line", (line) => this.readLine(line));
  }

  /** Whether its command has exited, and it waits for another. */
  get isIdle(): boolean {
    return this.spec.reusesShell === true && this.hasCommandExited && !this.control.destroyed;
  }

  /** False once another shell has replaced an output file, since this one would write to the deleted file. */
  get hasCurrentOutputFiles(): boolean {
    return this.outputInodes
      .entries()
      .every(([path, inode]) => statSync(path, { throwIfNoEntry: false })?.ino === inode);
  }

  /** Takes the command up to its start barrier. Any earlier command must have exited. */
  run({ mark, command }: ShellCommandRequest, listener: ShellListener): void {
    this.listener = listener;
    this.hasCommandExited = false;
    if (this.commandCount++ === 0) return;
    truncateSync(this.spec.log);
    if (this.spec.stdout !== undefined) truncateSync(this.spec.stdout);
    this.control.write(`${mark}\0${command}\0`);
    // The last time slice of the previous command may have paused the shell.
    signalProcess(this.pid, "SIGCONT");
  }

  releaseBarrier(): void {
    this.control.write("\n");
  }

  kill(): void {
    if (!this.control.destroyed) signalProcess(this.pid, "SIGKILL");
  }

  /** Each command gives four lines: the pid at the start barrier, the exit status, and the two lines of `times`. */
  private readLine(line: string): void {
    const lineCount = this.lines.push(line);
    if (lineCount === 1) this.listener?.onWaiting(Number(line));
    if (lineCount === 2) this.exitTime = performance.now();
    if (lineCount < 4) return;
    const status = Number(this.lines[1]);
    const previousCpuSeconds = this.totalCpuSeconds;
    this.totalCpuSeconds = computeSum(parseShellTimes(line));
    this.lines = [];
    this.hasCommandExited = true;
    this.listener?.onExit({
      status,
      exitTime: this.exitTime,
      cpuSeconds: this.totalCpuSeconds - previousCpuSeconds,
    });
  }
}

/** Opens `path` in append mode, so that it can be truncated while a command writes to it. */
function openEmptyFile(path: string): number {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  return openSync(path, "a");
}
