import { expect, test } from "vitest";
import { Session } from "../../src/experiment/session.ts";
import { RunFailure } from "../../src/result/failure.ts";

test("a failed clean-up skips no other, and keeps the result", async () => {
  const session = new Session({});
  const calls = [];
  const value = await session.run(async () => {
    session.defer(() => calls.push("workspace"));
    session.defer(() => Promise.reject(new Error("the host is gone")));
    session.defer(() => calls.push("listener"));
    return "calibration";
  });
  expect(value).toBe("calibration");
  expect(calls).toEqual(["listener", "workspace"]);
  expect(session.notes).toEqual([
    { code: "cleanup-failed", message: "Cleaning up failed: the host is gone" },
  ]);
});

test("a failed clean-up does not replace the error, which is redacted", async () => {
  const session = new Session({ secrets: ["made-up-4711"] });
  const failure = await session.runCatching("run", async () => {
    session.defer(() => Promise.reject(new Error("the host is gone")));
    throw new RunFailure("made-up-4711 was rejected", { side: "patch", output: "token made-up-4711" });
  });
  expect(failure).toEqual({ message: "*** was rejected", side: "patch", output: "token ***" });
});

test("an abort gives the code `interrupted`", async () => {
  const signal = AbortSignal.abort();
  const failure = await new Session({ signal }).runCatching("study", async () => signal.throwIfAborted());
  expect(failure).toEqual({ code: "interrupted", message: "The study was interrupted." });
});

test("progress output is redacted", () => {
  const lines = [];
  const printLine = (line) => lines.push(line);
  const session = new Session({ progress: { step: printLine, note: printLine, update() {}, done() {} } }, [
    "made-up-4711",
  ]);
  session.step("Building with made-up-4711");
  session.note("Cannot reach postgres://app:pw@db/x");
  expect(lines).toEqual(["Building with ***", "Cannot reach postgres://app:***@db/x"]);
});
