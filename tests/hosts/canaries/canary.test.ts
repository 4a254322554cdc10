import { expect, onTestFinished, test, vi } from "vitest";
import { measureMedianSeconds } from "../../../src/system/canaries/canary.ts";

function createTimedSteps(...milliseconds: number[]) {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  return measureMedianSeconds(() => vi.advanceTimersByTime(milliseconds.shift() ?? 1000));
}

test("an interruption that fills a canary's window is not its reading", async () => {
  expect(await createTimedSteps(8, 1, 1)).toBe(0.001);
});

test("a step that is very slow is not repeated", async () => {
  expect(await createTimedSteps(200)).toBe(0.2);
});
