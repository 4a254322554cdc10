import { expect, test } from "vitest";
import { createConcurrentMode } from "../../src/experiment/executors/concurrent.ts";
import { Crosscheck } from "../../src/experiment/executors/crosscheck.ts";
import { TrialLength } from "../../src/experiment/trial/trial-length.ts";
import { createSample } from "../support/scripted.ts";

const mode = createConcurrentMode({ task: {} });
const createTrial = (samples, blockedSeconds = 0) => ({
  trial: { samples },
  usage: { seconds: 1, blockedSeconds },
});
const createRound = (base, patch = base) => ({ base: createTrial(base), patch: createTrial(patch) });

function findDiscrepancy(serial, concurrent) {
  const crosscheck = new Crosscheck(mode.minSerialRounds);
  crosscheck.addSerialRound(serial);
  crosscheck.interleaved.push(concurrent);
  return mode.findDiscrepancy(crosscheck);
}

test("the dilation is divided out of times and rates, but not of counts or CPU times", () => {
  const samples = [
    createSample(20, { repeats: [18, 22] }),
    createSample(50, { name: "rate", unit: "MB/s" }),
    createSample(7, { name: "allocations", unit: "allocs/op" }),
    createSample(9, { name: "parse cpu_time", unit: "ns" }),
  ];
  const [{ trial }] = mode.correctTrials([createTrial(samples)], { dilation: 2, slicesUntilResult: [null] });
  expect(trial.samples.map(({ value }) => value)).toEqual([10, 100, 7, 9]);
  expect(trial.samples[0].repeats).toEqual([9, 11]);
});

test("the cross-check accepts a host that changed speed by a quarter", () => {
  expect(findDiscrepancy(createRound([createSample(10)]), createRound([createSample(12.5)]))).toBeUndefined();
});

test("the cross-check rejects a time that the pauses did not double", () => {
  expect(findDiscrepancy(createRound([createSample(10)]), createRound([createSample(5)]))).toMatch(
    /different times/,
  );
  const withTail = (value) =>
    createRound([createSample(10), createSample(value, { name: "p50", role: "secondary" })]);
  expect(findDiscrepancy(withTail(8), withTail(4))).toMatch(/different value of p50/);
});

test("the cross-check rejects a smaller change than serial rounds show, and a blocked side", () => {
  const serial = createRound([createSample(10)], [createSample(13)]);
  expect(findDiscrepancy(serial, createRound([createSample(10)], [createSample(11)]))).toMatch(
    /different change/,
  );
  const blocked = { ...serial, patch: createTrial([createSample(13)], 0.3) };
  expect(findDiscrepancy(serial, blocked)).toMatch(/patch is blocked/);
});

/** Feeds 12 rounds of a 1 µs benchmark whose process costs 100 ms, and returns its next iteration count. */
function chooseCount(noise, benchtime?) {
  const length = new TrialLength({ metric: "time" }, { benchtime, threshold: 0.05, seed: 1 });
  for (let round = 0; round < 12; round++) {
    const trials = [0.001, 0.001 * (1 + noise * (round % 3))].map((value, index) => ({
      side: index === 0 ? "base" : "patch",
      seconds: 0.11,
      samples: [createSample(round === 11 ? 0.001 : value)],
    }));
    length.observe({ kind: "measure", trials });
  }
  return length.chooseIterationCount();
}

test("a trial is lengthened only for a noisy benchmark with no `benchtime`", () => {
  expect(chooseCount(0.01)).toBeLessThan(13_000);
  expect(chooseCount(0.3)).toBeGreaterThan(70_000);
  expect(chooseCount(0.3, 0.002)).toBeLessThan(2600);
});

test("a benchmark that takes far longer than it reports gets fewer iterations", () => {
  const length = new TrialLength({ metric: "time" }, { benchtime: undefined, threshold: 0.05, seed: 1 });
  const observe = (seconds) =>
    length.observe({ kind: "warmup", trials: [{ seconds, samples: [createSample(0.001)] }] });
  observe(0.02);
  // Each iteration really takes a millisecond, and reports a microsecond.
  observe(length.chooseIterationCount() / 1000);
  expect(length.chooseIterationCount()).toBeLessThan(1100);
});

test("a later change in the host's speed does not undo the cross-check's agreement", () => {
  const crosscheck = new Crosscheck(mode.minSerialRounds);
  crosscheck.addSerialRound(createRound([createSample(10)]));
  for (let index = 0; index < 40; index++)
    crosscheck.interleaved.push(createRound([createSample(index < 12 ? 10 : 5)]));
  expect(mode.findDiscrepancy(crosscheck)).toBeUndefined();
});
