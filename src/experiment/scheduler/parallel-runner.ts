import type { Side } from "../../result/verdicts.ts";
import { createRandom } from "../../stats/random.ts";
import { waitForAll } from "../../util/promises.ts";
import type { Runner } from "./runner.ts";

/** The runner of one of a task's identical clusters. */
export interface ClusterRunner {
  readonly cluster: string;
  readonly runner: Runner;
}

/**
 * Runs each requested round on all of the task's clusters at once, and returns all of those rounds. A task that
 * `runnersByTask` lacks runs on `defaultRunner`.
 */
export function createParallelRunner(
  defaultRunner: Runner,
  runnersByTask: ReadonlyMap<string, readonly ClusterRunner[]>,
  seed: number,
): Runner {
  const random = createRandom(seed + 1);
  // The randomization test needs an independent order on each cluster.
  const shuffleSides = (order: readonly Side[]): readonly Side[] =>
    random() < 0.5 ? order : order.toReversed();
  return {
    ...defaultRunner,
    takeWithheldRounds: () => [
      ...[...runnersByTask.values()]
        .flat()
        .flatMap(({ cluster, runner }) =>
          runner === defaultRunner
            ? []
            : (runner.takeWithheldRounds?.() ?? []).map((round) => ({ ...round, cluster })),
        ),
      ...(defaultRunner.takeWithheldRounds?.() ?? []),
    ],
    async round(request) {
      const runners = runnersByTask.get(request.task);
      if (!runners) return defaultRunner.round(request);
      const roundsByCluster = await waitForAll(
        runners.map(async ({ cluster, runner }) => {
          const rounds = await runner.round({ ...request, order: shuffleSides(request.order) });
          return rounds.map((round) => ({ ...round, cluster }));
        }),
      );
      return roundsByCluster.flat();
    },
  };
}
