import { getCheckoutPath } from "../../hosts/host.ts";
import type { Round } from "../../result/log.ts";
import { SIDES } from "../../result/verdicts.ts";
import { createRandom, type Random } from "../../stats/random.ts";
import { waitForAll } from "../../util/promises.ts";
import type { TaskContext } from "../executors/task-runner.ts";
import type { RoundRequest } from "../scheduler/runner.ts";
import { FileRefresher } from "./file-refresher.ts";
import { INITIAL_LAYOUT } from "./relinkable-program.ts";

/** The environment lies above the stack, so its size shifts the stack within a page. */
const MAX_PADDING_BYTES = 4096;

/** Draws anew, before a round, the state that would otherwise give one side of a task a constant offset. */
export class PlacementRandomizer {
  /** Variables for both sides' loads in the current round. */
  env: Readonly<Record<string, string>> | undefined;
  private readonly context: TaskContext;
  private readonly random: Random;
  private refresher: FileRefresher | undefined;

  constructor(context: TaskContext) {
    this.context = context;
    this.random = createRandom(context.seed);
  }

  /** Returns the fields that record, in the round's log entry, what was done. */
  async prepareRound({
    layout,
    isSuspected,
  }: RoundRequest): Promise<Pick<Round, "layout" | "programsCopied">> {
    const { task, seed, batcher } = this.context;
    // The other benchmarks of a batch may already be running from the same files.
    if (batcher) return {};
    // Another benchmark of the same program may have left a fresh layout in place.
    await waitForAll(
      (task.relinkablePrograms ?? []).map((program) => program.selectLayout(layout ?? INITIAL_LAYOUT, seed)),
    );
    if (layout === undefined && !isSuspected) return {};
    this.env = { NOISEGATE_PADDING: "x".repeat(Math.floor(this.random() * MAX_PADDING_BYTES)) };
    if (layout !== undefined) return { layout };
    this.refresher ??= this.createRefresher();
    return (await this.refresher.refresh()) ? { programsCopied: true } : {};
  }

  /** Only this machine's accesses are traced, so files on other hosts are not copied. */
  private createRefresher(): FileRefresher {
    const { task, cluster, isolation } = this.context;
    return new FileRefresher(
      SIDES.flatMap((side) => {
        const record = isolation.getTrialRecord(task.name, side);
        const isLocal = record && !record.gaps.includes("remote");
        return isLocal ? { checkout: getCheckoutPath(cluster.driver.host, side), record } : [];
      }),
    );
  }
}
