import { expect, test } from "vitest";
import { bisectCommits } from "../../../src/commands/history/bisect.ts";
import { renderBisection } from "../../../src/report/bisect.ts";
import { runCli } from "../../support/cli.ts";
import { createRepository, SCRIPTED } from "../../support/repository.ts";
import { createSimulatedMachine } from "../../support/simulated-history.ts";

const commits = Array.from({ length: 65 }, (_, index) => String(index));

function bisectSimulatedCommits(cost: (index: number) => number | undefined, options = {}) {
  const { run } = createSimulatedMachine(
    (commit) => cost(Number(commit)) && { insert: cost(Number(commit)), scan: 1 },
    { noise: 0.03 },
  );
  return bisectCommits({ commits, measure: run, ...options });
}

test.each([1, 23, 64])("the slow commit %i of 64 is found in six steps", async (slowIndex) => {
  const { outcome, suspects, steps, metrics } = await bisectSimulatedCommits((index) =>
    index < slowIndex ? 1 : 1.1,
  );
  expect({ outcome, suspects }).toEqual({ outcome: "commit", suspects: [String(slowIndex)] });
  expect(steps).toHaveLength(6);
  expect(metrics).toMatchObject([{ name: "insert", verdict: "regression" }]);
});

test("commits that do not build are skipped", async () => {
  const bisection = await bisectSimulatedCommits((index) =>
    index >= 28 && index <= 36 ? undefined : index < 40 ? 1 : 1.2,
  );
  expect(bisection.suspects).toEqual(["40"]);
  expect(bisection.steps[0]).toEqual({ commit: "32", verdict: "broken" });
});

test("a slowdown among commits that do not build gives the smallest range", async () => {
  const bisection = await bisectSimulatedCommits((index) =>
    index >= 30 && index <= 33 ? undefined : index < 32 ? 1 : 1.2,
  );
  expect(bisection).toMatchObject({ outcome: "range", suspects: ["30", "31", "32", "33", "34"] });
  expect(renderBisection(bisection, new Map())).toMatch(
    /one of these 5 commits:\n +30 +\(does not build or run\)/,
  );
});

test("inconclusive commits give a range after a bounded number of steps", async () => {
  const { run } = createSimulatedMachine((commit) => ({ insert: commit === "64" ? 1.5 : 1 }));
  const measureCommits = async (sides) => {
    const result = await run(sides);
    const isInconclusive = sides.patch >= 20 && sides.patch < 64;
    return isInconclusive
      ? { ...result, metrics: [{ ...result.metrics[0], verdict: "inconclusive" }] }
      : result;
  };
  const { outcome, suspects, steps } = await bisectCommits({ commits, measure: measureCommits });
  expect(outcome).toBe("range");
  expect(suspects).toEqual(expect.arrayContaining(commits.slice(20)));
  expect(steps.filter(({ verdict }) => verdict === "inconclusive")).toHaveLength(9);
});

test("the report says when accumulated small slowdowns exceed the threshold", async () => {
  const bisection = await bisectSimulatedCommits((index) => 1.02 ** Math.floor(index / 16));
  expect(renderBisection(bisection, new Map())).toContain("Smaller slowdowns add up");
});

test("equal endpoints, an unknown metric and a failing good commit are each reported", async () => {
  expect(await bisectSimulatedCommits(() => 1)).toMatchObject({ outcome: "none", steps: [] });
  expect(await bisectSimulatedCommits((index) => 1 + index, { metric: "sc*" })).toMatchObject({
    outcome: "none",
  });
  for (const metric of ["load/scan", "load: scan"])
    expect(await bisectSimulatedCommits(() => 1, { metric })).toMatchObject({ metrics: [{ name: "scan" }] });
  await expect(bisectSimulatedCommits(() => 1, { metric: "typo" })).rejects.toThrow(
    /named "typo".*load\/insert, load\/scan/,
  );
  await expect(bisectSimulatedCommits((index) => index || undefined)).rejects.toThrow(
    "Cannot bisect, because 0 fails: The build failed.",
  );
});

test("the commits must be given oldest first", async () => {
  const repository = createRepository({ "noisegate.yml": { tasks: { load: SCRIPTED } }, cost: "100" });
  repository.commit({ cost: "200" });
  expect(await runCli(["bisect", "HEAD", "HEAD~1"], { cwd: repository.root })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("HEAD is not an ancestor of HEAD~1"),
  });
});

test("an inconclusive commit is measured again with a larger budget before a range is reported", async () => {
  const { run } = createSimulatedMachine((commit) => ({ insert: Number(commit) < 32 ? 1 : 1.5 }));
  const budgets: number[] = [];
  const measureCommits = async (request) => {
    const result = await run(request);
    if (request.budget) budgets.push(request.budget / result.plan.budgetSeconds);
    const isInconclusive = request.patch === "32" && !request.budget;
    return isInconclusive
      ? { ...result, metrics: [{ ...result.metrics[0], verdict: "inconclusive" }] }
      : result;
  };
  expect(await bisectCommits({ commits, measure: measureCommits })).toMatchObject({
    outcome: "commit",
    suspects: ["32"],
  });
  expect(budgets).toEqual([4]);
});
