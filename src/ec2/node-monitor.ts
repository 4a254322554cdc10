import { setTimeout as sleep } from "node:timers/promises";
import type { Instance } from "@aws-sdk/client-ec2";
import { UserError } from "../util/errors.ts";
import { escapeTerminalLines } from "../util/escape.ts";
import { ignoreErrorCodes } from "./codes.ts";
import { isLive } from "./resources.ts";
import type { LaunchSession } from "./session.ts";

const POLL_MS = 1000;
/** EC2 is polled less often than S3, because its rate limit is shared by the whole account. */
const POLLS_PER_INSTANCE_CHECK = 3;
const LOG_LINES = 40;

/** A node's last status object: its phase, its host key and the tail of its log. */
interface Status {
  readonly version: string | undefined;
  readonly phase: string;
  readonly hostKey: string;
  readonly log: string;
}

export interface ReadyNode {
  readonly instance: Instance;
  readonly hostKey: string;
}

/** EC2 accepted the request, then terminated an instance for insufficient capacity. */
export class CapacityLostError extends Error {}

export function getStatusKey(launch: string, index: number | ""): string {
  return `${launch}/status/${index}`;
}

/** Polls the nodes of one launch. The number of API calls is almost independent of the node count. */
export class NodeMonitor {
  private readonly session: LaunchSession;
  private readonly launch: string;
  private readonly names: readonly string[];
  private readonly statuses = new Map<string, Status>();
  private instances: Instance[];
  private polls = 0;

  /** `names` and `instances` are in launch order. */
  constructor(
    session: LaunchSession,
    launch: string,
    names: readonly string[],
    instances: readonly Instance[],
  ) {
    this.session = session;
    this.launch = launch;
    this.names = names;
    this.instances = [...instances];
  }

  async waitUntilReady(onPhase: (phase: string) => void): Promise<ReadyNode[]> {
    let announced: string | undefined;
    for (;;) {
      await this.check();
      const pendingIndex = this.instances.findIndex((_, index) => !this.isReady(index));
      if (pendingIndex < 0) break;
      const phase = this.getStatus(pendingIndex)?.phase;
      if (Date.now() > this.session.readyBy) {
        const state = phase ? `is still at "${phase}"` : "never reported";
        throw await this.createBootError(pendingIndex, `${state}, and ec2.bootTimeout has expired`);
      }
      if (phase && phase !== announced) onPhase(phase);
      announced = phase;
      await this.pause();
    }
    return this.instances.map((instance, index) => ({
      instance,
      hostKey: this.getStatus(index)?.hostKey ?? "",
    }));
  }

  /** Polls once, and throws if a node has failed or terminated. */
  async check(): Promise<void> {
    await Promise.all([
      this.readStatuses(),
      this.polls++ % POLLS_PER_INSTANCE_CHECK === 0 && this.readInstances(),
    ]);
    for (const [index, instance] of this.instances.entries()) {
      const phase = this.getStatus(index)?.phase;
      if (phase?.startsWith("failed")) throw await this.createBootError(index, phase);
      if (isLive(instance)) continue;
      const { Code = "", Message = "no reason given" } = instance.StateReason ?? {};
      if (Code.includes("Insufficient")) throw new CapacityLostError(Message);
      throw await this.createBootError(index, `was terminated by EC2 (${Message})`);
    }
  }

  pause(): Promise<void> {
    return sleep(POLL_MS, undefined, { signal: this.session.signal });
  }

  /** Creates an error that names the node and quotes its log, or its console output if it uploaded no log. */
  async createBootError(index: number, problem: string): Promise<UserError> {
    const { InstanceId } = this.instances[index] ?? {};
    const published = this.getStatus(index)?.log;
    const log = published ?? (await this.readConsoleOutput(InstanceId));
    const end = escapeTerminalLines(log.trimEnd()).slice(-LOG_LINES);
    const quote = log
      ? [`The end of its ${published ? "log" : "console"}:`, ...end.map((line) => `  ${line}`)]
      : [
          "It left no log. Check that its image has cloud-init, systemd and curl, and that its subnet reaches S3.",
        ];
    return new UserError([`The node ${this.names[index]} (${InstanceId}) ${problem}.`, ...quote].join("\n"));
  }

  private getStatus(index: number): Status | undefined {
    return this.statuses.get(getStatusKey(this.launch, index));
  }

  private isReady(index: number): boolean {
    const instance = this.instances[index];
    const address = this.session.stack.publicAddresses
      ? instance?.PublicIpAddress
      : instance?.PrivateIpAddress;
    return this.getStatus(index)?.phase === "ready" && address !== undefined;
  }

  private async readStatuses(): Promise<void> {
    const { bootstrapStore } = this.session;
    const versions = await bootstrapStore.listVersions(getStatusKey(this.launch, ""));
    const changed = [...versions].filter(([name, version]) => this.statuses.get(name)?.version !== version);
    await Promise.all(
      changed.map(async ([name, version]) => {
        const [phase = "", hostKey = "", ...log] = (await bootstrapStore.read(name)).split("\n");
        this.statuses.set(name, { version, phase, hostKey, log: log.join("\n") });
      }),
    );
  }

  private async readInstances(): Promise<void> {
    const response = await this.session.aws.ec2
      .describeInstances({ InstanceIds: this.instances.map(({ InstanceId = "" }) => InstanceId) })
      .catch(ignoreErrorCodes("InvalidInstanceID.NotFound"));
    const found = response?.Reservations?.flatMap((reservation) => reservation.Instances ?? []) ?? [];
    this.instances = this.instances.map(
      (known) => found.find(({ InstanceId }) => InstanceId === known.InstanceId) ?? known,
    );
  }

  private async readConsoleOutput(InstanceId: string | undefined): Promise<string> {
    // An error from GetConsoleOutput must not replace the node's own failure.
    const response = await this.session.aws.ec2
      .getConsoleOutput({ InstanceId, Latest: true })
      .catch(() => undefined);
    return Buffer.from(response?.Output ?? "", "base64").toString();
  }
}
