import { appendFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { withErrorContext } from "../../result/failure.ts";
import type { Round } from "../../result/log.ts";
import type { Plan } from "../../result/plan.ts";
import type { Redactor } from "../../result/redact.ts";
import { createMutex } from "../../util/promises.ts";
import type { RoundRequest, Runner } from "../scheduler/runner.ts";
import { RoundBatcher } from "./batch.ts";
import { createExecutor } from "./create-executor.ts";
import { createServiceGroups } from "./service-group.ts";
import { type TaskContext, TaskRunner } from "./task-runner.ts";

/**
 * Creates a runner on real hosts. Services are seeded here, since seeding, like a build, is outside the budget.
 * The plan and each round are appended to `journalPath`, so that a killed run still leaves its samples.
 */
export async function createLiveRunner(
  plan: Plan,
  tasks: readonly Omit<TaskContext, "getElapsedSeconds" | "budgetSeconds" | "seed">[],
  journalPath: string,
  redactor: Redactor,
): Promise<Runner> {
  let startedAt: number | undefined;
  const getElapsedSeconds = (): number =>
    startedAt === undefined ? 0 : (performance.now() - startedAt) / 1000;
  const batches = new Set(tasks.flatMap(({ task }) => task.benchmark?.batch ?? []));
  const batchers = new Map(Array.from(batches, (batch) => [batch, new RoundBatcher(batch)]));
  const serviceGroups = createServiceGroups(tasks);
  const entries = new Map(
    tasks.map((context) => {
      const batch = context.task.benchmark?.batch;
      const runner = new TaskRunner({
        ...context,
        getElapsedSeconds,
        budgetSeconds: plan.budgetSeconds,
        seed: plan.seed,
        batcher: batch && batchers.get(batch),
      });
      const group = serviceGroups.get(context.task.name);
      const merger = group ?? runner.context.batcher;
      return [context.task.name, { runner, merger, executor: createExecutor(runner, group) }];
    }),
  );
  for (const [name, { runner }] of entries) {
    // The tasks of a group use the seeds of its first.
    if ((serviceGroups.get(name)?.taskNames[0] ?? name) === name) await runner.seedServices();
  }
  const withPlacementLock = createMutex();
  await writeFile(journalPath, `${JSON.stringify(plan)}\n`);
  const recordRounds = (rounds: readonly Round[]): Round[] => {
    const redacted = rounds.map((round) => redactor.redactRound(round));
    appendFileSync(journalPath, redacted.map((round) => `${JSON.stringify(round)}\n`).join(""));
    return redacted;
  };
  return {
    elapsed: getElapsedSeconds,
    getBatch: (task) => entries.get(task)?.merger,
    takeWithheldRounds: () =>
      recordRounds([...entries.values()].flatMap(({ executor }) => executor.takeWithheldRounds?.() ?? [])),
    async round(request) {
      startedAt ??= performance.now();
      const entry = entries.get(request.task);
      if (!entry) throw new Error(`The task "${request.task}" is not in the plan.`);
      // No merged round starts during `action`.
      const runExecutor = <Value>(action: () => Promise<Value>): Promise<Value> =>
        entry.merger?.runExecutor(action) ?? action();
      const runRound = async (kind: RoundRequest["kind"]): Promise<Round[]> => {
        const rounds = await runExecutor(() => entry.executor.runRound({ ...request, kind })).catch(
          (error) => {
            throw withErrorContext(error, { task: request.task, round: entry.runner.roundCount });
          },
        );
        for (const round of rounds.slice(-1)) entry.runner.trialLength?.observe(round);
        return rounds;
      };
      // A task's first round is traced, so it must not be a measured one, even with `warmup: 0`.
      const needsWarmup = entry.runner.roundCount === 0 && request.kind !== "warmup";
      const warmups = needsWarmup ? recordRounds(await runRound("warmup")) : [];
      const placement = await runExecutor(() =>
        withPlacementLock(() => entry.runner.randomizer.prepareRound(request)),
      ).catch((error) => {
        throw withErrorContext(error, { task: request.task });
      });
      const measured = await runRound(request.kind);
      return [...warmups, ...recordRounds(measured.map((round) => ({ ...round, ...placement })))];
    },
  };
}
