import { join } from "node:path";
import { getServiceKey, getServiceVariables, type Task } from "../../config/tasks.ts";
import { getCheckoutPath, type Host, SIDE_LETTERS } from "../../hosts/host.ts";
import type { Side } from "../../result/verdicts.ts";
import { hashText } from "../../util/hash.ts";
import { type Cluster, type ClusterNode, getNodes } from "../cluster/cluster.ts";
import type { Command } from "./command.ts";

export type Variables = Readonly<Record<string, string>>;

export function getTrialScope(side: Side): string {
  return `trial-${side}`;
}

/** One side of a task on its cluster: where its commands run, and where their data and logs go. */
export class TrialContext {
  readonly scope: string;
  /** Names the seeded data. Tasks that share services have the same one. */
  readonly seedName: string;
  private readonly slug: string;
  readonly task: Task;
  readonly side: Side;
  readonly cluster: Cluster;
  readonly signal: AbortSignal | undefined;

  constructor(task: Task, side: Side, cluster: Cluster, signal: AbortSignal | undefined) {
    this.task = task;
    this.side = side;
    this.cluster = cluster;
    this.signal = signal;
    this.scope = getTrialScope(side);
    const digest = hashText(task.name, 6);
    this.slug = `${task.name.replace(/[^\w=]+/g, "-").slice(0, 60)}-${digest}`;
    const serviceKey = getServiceKey(task);
    this.seedName = serviceKey === undefined ? this.slug : hashText(serviceKey, 16);
  }

  /** Holds all of a trial's data directories on `host`. */
  getDataRoot(host: Host): string {
    return join(host.directory, "data", SIDE_LETTERS[this.side]);
  }

  getSeedDirectory(host: Host, name: string): string {
    return join(host.directory, "seeds", SIDE_LETTERS[this.side], this.seedName, name);
  }

  /** Load nodes that share a host each work in a copy of the checkout, or they would read each other's reports. */
  getLoadDirectory({ host, name }: ClusterNode): string {
    const colocatedNodes = getNodes(this.cluster, this.task.on).filter((node) => node.host === host);
    return this.task.output && colocatedNodes.length > 1
      ? join(host.directory, "loads", SIDE_LETTERS[this.side], name)
      : getCheckoutPath(host, this.side);
  }

  getLogFile(host: Host, name: string): string {
    return join(host.logs, this.slug, this.side, name);
  }

  /** Returns the command to run for the load on `node`, or for an instance of `service`. Profiling overrides it. */
  async instrumentCommand(command: Command, _node: ClusterNode, _service?: string): Promise<Command> {
    return command;
  }

  /** Its output goes to `<logName>.log`. */
  createCommand(title: string, host: Host, command: string, logName: string, variables: Variables): Command {
    const spec = {
      command,
      cwd: getCheckoutPath(host, this.side),
      env: { ...this.task.env, ...variables },
      scope: this.scope,
      log: this.getLogFile(host, `${logName}.log`),
    };
    return { title, host, spec, side: this.side };
  }

  /** Like `createCommand`, but without the variables that `shareServices` names. */
  createServiceCommand(
    title: string,
    host: Host,
    text: string,
    logName: string,
    variables: Variables,
  ): Command {
    const command = this.createCommand(title, host, text, logName, variables);
    return {
      ...command,
      spec: { ...command.spec, env: { ...getServiceVariables(this.task), ...variables } },
    };
  }
}
