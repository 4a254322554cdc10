import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { ChannelOptions } from "birpc";

/** The peer is considered disconnected after this many seconds without input. */
export const HEARTBEAT_TIMEOUT_SECONDS = 20;
const HEARTBEAT_SECONDS = 2;
/** The timeout after cancellation. A cancelled CI job is killed within 10 seconds. */
const CANCELLATION_TIMEOUT_SECONDS = 6;
/** The timeout for the first message, which covers the SSH login and the upload of the agent. */
const STARTUP_TIMEOUT_SECONDS = 120;

/** Transports RPC messages as JSON lines. Other lines, such as a login banner, are ignored. */
export function createLineChannel(input: Readable, output: Writable): ChannelOptions & { timeout: number } {
  return {
    post(line: string) {
      // Batch the messages of one tick into one write.
      output.cork();
      output.write(`\n${line}\n`);
      process.nextTick(() => output.uncork());
    },
    on: (receive) => createInterface({ input }).on("line", (line) => line.startsWith('{"') && receive(line)),
    serialize: (message) =>
      JSON.stringify(message.e instanceof Error ? { ...message, e: message.e.message } : message),
    deserialize: (line: string) => {
      const message = JSON.parse(line);
      return message.e === undefined ? message : { ...message, e: new Error(message.e) };
    },
    // No RPC timeout: a call can last as long as a build, and the heartbeat detects a disconnected host.
    timeout: -1,
  };
}

/**
 * Writes an empty line as a heartbeat, and calls `onSilence` when `input` times out. Returns a function that stops it.
 * Elapsed time is counted in timer ticks, so a blocked event loop adds only one interval.
 */
export function startHeartbeat(
  input: Readable,
  output: Writable,
  {
    onTimeout: onSilence,
    isCancelled: isHurried,
  }: { onTimeout(seconds: number): void; isCancelled?(): boolean },
): () => void {
  let timeoutSeconds = STARTUP_TIMEOUT_SECONDS;
  let idleSeconds = 0;
  input.on("data", (data: Buffer) => {
    idleSeconds = 0;
    // Only an RPC message, not a login banner, shows that the agent has started.
    if (timeoutSeconds === STARTUP_TIMEOUT_SECONDS && data.includes('{"'))
      timeoutSeconds = HEARTBEAT_TIMEOUT_SECONDS;
  });
  const timer = setInterval(() => {
    if (output.writable) output.write("\n");
    idleSeconds += HEARTBEAT_SECONDS;
    if (idleSeconds < (isHurried?.() ? CANCELLATION_TIMEOUT_SECONDS : timeoutSeconds)) return;
    clearInterval(timer);
    onSilence(idleSeconds);
  }, HEARTBEAT_SECONDS * 1000);
  return () => clearInterval(timer);
}
