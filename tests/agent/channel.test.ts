import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { HEARTBEAT_TIMEOUT_SECONDS, startHeartbeat } from "../../src/agent/channel.ts";

function createConnection(isCancelled = () => false) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [input, output] = [new PassThrough(), new PassThrough()];
  const onTimeout = vi.fn();
  startHeartbeat(input, output, { onTimeout: onTimeout, isCancelled });
  const receiveText = (text: string) => input.emit("data", Buffer.from(text));
  const advanceSeconds = (seconds: number) => vi.advanceTimersByTime(seconds * 1000);
  return { output, onTimeout, receiveText, advanceSeconds };
}

test("the peer times out after HEARTBEAT_TIMEOUT_SECONDS without input, and heartbeats reset the timeout", () => {
  const { output, onTimeout, receiveText, advanceSeconds } = createConnection();
  for (const line of ['{"t":"s"}\n', "\n", "\n"]) {
    receiveText(line);
    advanceSeconds(HEARTBEAT_TIMEOUT_SECONDS - 2);
  }
  expect(onTimeout).not.toHaveBeenCalled();
  expect(String(output.read(output.readableLength))).toBe("\n".repeat(27));
  advanceSeconds(600);
  expect(onTimeout.mock.calls).toEqual([[HEARTBEAT_TIMEOUT_SECONDS]]);
});

test("the startup timeout applies until the first RPC message, regardless of login output", () => {
  const { onTimeout, receiveText, advanceSeconds } = createConnection();
  receiveText("Welcome\n");
  advanceSeconds(3 * HEARTBEAT_TIMEOUT_SECONDS);
  expect(onTimeout).not.toHaveBeenCalled();
  advanceSeconds(600);
  expect(onTimeout).toHaveBeenCalledOnce();
});

test("a cancelled run times out within the CI job's grace period", () => {
  const { onTimeout, advanceSeconds } = createConnection(() => true);
  advanceSeconds(7);
  expect(onTimeout).toHaveBeenCalledOnce();
});

test("a blocked event loop does not cause a timeout", () => {
  const { onTimeout, receiveText, advanceSeconds } = createConnection();
  receiveText('{"t":"s"}\n');
  // Advance the clock without firing timers.
  vi.setSystemTime(Date.now() + 3_600_000);
  vi.spyOn(performance, "now").mockReturnValue(3_600_000);
  advanceSeconds(2);
  expect(onTimeout).not.toHaveBeenCalled();
});
