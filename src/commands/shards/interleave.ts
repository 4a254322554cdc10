import type { Round } from "../../result/log.ts";

/**
 * Orders the rounds of each task that ran on several clusters: every cluster's first round, then every cluster's second,
 * and so on. The sequential tests need an order in which no round's position depends on a later result.
 */
export function interleaveClusterRounds(rounds: readonly Round[]): Round[] {
  const clustered = rounds.filter(({ cluster }) => cluster !== undefined);
  const interleaved = Map.groupBy(clustered, ({ task }) => task)
    .values()
    .flatMap((taskRounds) =>
      [...Map.groupBy(taskRounds, ({ cluster }) => cluster).values()]
        .flatMap((clusterRounds) => clusterRounds.map((round, index) => ({ round, index })))
        .sort((a, b) => a.index - b.index)
        .map(({ round }) => round),
    );
  return [...rounds.filter(({ cluster }) => cluster === undefined), ...interleaved];
}
