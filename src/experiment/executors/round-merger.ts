import type { Side } from "../../result/verdicts.ts";

export interface RoundShape {
  readonly order: readonly Side[];
  readonly isInterleaved?: boolean;
}

interface MergeableRound extends RoundShape {
  readonly runner: { readonly roundCount: number };
}

/** Once every running executor waits for a round, measures the requested rounds of one shape together. */
export abstract class RoundMerger<Request extends MergeableRound, Outcome> {
  private pending: { readonly request: Request; readonly outcome: PromiseWithResolvers<Outcome> }[] = [];
  private executorCount = 0;
  private isDispatching = false;

  /** Runs `action`, in which one executor may request any number of rounds. */
  async runExecutor<Value>(action: () => Promise<Value>): Promise<Value> {
    this.executorCount++;
    try {
      return await action();
    } finally {
      this.executorCount--;
      this.scheduleDispatch();
    }
  }

  /** Returns one outcome for each request of `group`, which begins with `first`. */
  protected abstract measureMerged(first: Request, group: readonly Request[]): Promise<Outcome[]>;

  protected requestRound(request: Request): Promise<Outcome> {
    const outcome = Promise.withResolvers<Outcome>();
    this.pending.push({ request, outcome });
    this.scheduleDispatch();
    return outcome.promise;
  }

  /** Waits for the next turn of the event loop, so that executors that start together are all counted. */
  private scheduleDispatch(): void {
    setImmediate(() => {
      if (!this.isDispatching && this.pending.length >= this.executorCount) void this.dispatchGroup();
    });
  }

  private async dispatchGroup(): Promise<void> {
    // Serial rounds go first: a cross-check is followed by an interleaved round, which can then join the others.
    const first = this.pending.find(({ request }) => !request.isInterleaved) ?? this.pending[0];
    if (!first) return;
    const group = this.pending.filter(({ request }) => getGroupKey(request) === getGroupKey(first.request));
    this.pending = this.pending.filter((round) => !group.includes(round));
    this.isDispatching = true;
    try {
      const outcomes = await this.measureMerged(
        first.request,
        group.map(({ request }) => request),
      );
      for (const [index, { outcome }] of group.entries()) outcome.resolve(outcomes[index] as Outcome);
    } catch (error) {
      for (const { outcome } of group) outcome.reject(error);
    } finally {
      this.isDispatching = false;
    }
  }
}

/** A task's first round is traced, and a new benchmark would change only the patch's process, so both run apart. */
function getGroupKey({ runner, order, isInterleaved = false }: MergeableRound): string {
  return JSON.stringify([isInterleaved, order.length, runner.roundCount === 0]);
}
