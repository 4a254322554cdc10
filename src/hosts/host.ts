import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { type BirpcReturn, createBirpc } from "birpc";
import type { Agent } from "../agent/agent.ts";
import { createLineChannel, startHeartbeat } from "../agent/channel.ts";
import { RunFailure } from "../result/failure.ts";
import type { Side } from "../result/verdicts.ts";

/** A machine that Noisegate controls through an agent process. */
export interface Host {
  readonly name: string;
  /** The address at which other nodes reach its services. */
  readonly address: string;
  /** Contains the checkouts and the trials' data. */
  readonly directory: string;
  readonly logs: string;
  readonly agent: BirpcReturn<Agent>;
  /** Aborts when the agent is disconnected. The reason is the error with which every later call rejects. */
  readonly lost: AbortSignal;
  /** Terminates every process that was started on the host. */
  close(): Promise<void>;
}

/** Each side's directories have a one-letter name, since the length of a path can change a timing. */
export const SIDE_LETTERS: Readonly<Record<Side, string>> = { base: "a", patch: "b" };

export function getCheckoutPath({ directory }: Pick<Host, "directory">, side: Side): string {
  return join(directory, SIDE_LETTERS[side]);
}

export function getAgentBundlePath(): string {
  return createRequire(import.meta.url).resolve("#agent");
}

export interface Connection extends Pick<Host, "agent" | "lost" | "close"> {
  /** Returns the end of the process's standard error. */
  getStderr(): string;
}

/**
 * Connects to the agent over the standard streams of `child`. After `child` exits, every call rejects with
 * its stderr. A `remote` agent is also disconnected on a heartbeat timeout, the only symptom of a broken
 * link.
 */
export function connectAgent(
  title: string,
  child: ChildProcessWithoutNullStreams,
  remote?: { readonly name: string; readonly signal: AbortSignal | undefined },
): Connection {
  const channel = createLineChannel(child.stdout, child.stdin);
  const disconnect = new AbortController();
  const lost = disconnect.signal;
  const postLine = (line: string): unknown =>
    lost.aborted ? Promise.reject(lost.reason) : channel.post(line);
  const agent = createBirpc<Agent>({}, { ...channel, post: postLine });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });
  child.stdin.on("error", () => {});

  const handleDisconnect = (): void => {
    stopHeartbeat?.();
    const message = `Lost ${remote ? "" : "the agent on "}${title}. ${stderr.trim()}`.trim();
    const error = new RunFailure(message, { host: remote?.name });
    agent.$rejectPendingCalls(({ reject }) => reject(error));
    disconnect.abort(error);
  };
  const stopHeartbeat =
    remote &&
    startHeartbeat(child.stdout, child.stdin, {
      isCancelled: () => remote.signal?.aborted === true,
      onTimeout(seconds) {
        stderr = `It did not answer for ${seconds} s. Check that it is up, and its network.`;
        child.kill("SIGKILL");
        // A proxy command that ssh started may keep these streams open.
        for (const stream of [child.stdout, child.stderr]) stream.destroy();
      },
    });
  const closed = once(child, "close")
    .catch((error: Error) => {
      stderr = error.message;
    })
    .then(handleDisconnect);
  return {
    agent,
    lost,
    getStderr: () => stderr.trim(),
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}
