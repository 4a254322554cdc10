import { rename, rm } from "node:fs/promises";

/** Layout 0 is the build that the harness prepared. */
export const INITIAL_LAYOUT = 0;
/** The benchmarks of one program share its first layouts, which stay on disk. Later ones are linked for each use. */
const MAX_STORED_LAYOUTS = 32;

/** Links the program's code in the order that `seed`, a positive integer, determines. */
export type Linker = (seed: number, outputPath: string) => Promise<unknown>;

/** One side's benchmark program. Every layout takes the same path in turn, so a trial's command never changes. */
export class RelinkableProgram {
  private readonly path: string;
  private readonly link: Linker;
  private readonly storedLayouts = new Set<number>();
  private currentLayout = INITIAL_LAYOUT;

  constructor(path: string, link: Linker) {
    this.path = path;
    this.link = link;
  }

  /** `runSeed` must be the same in every call. */
  async selectLayout(layout: number, runSeed: number): Promise<void> {
    const { path, currentLayout, storedLayouts } = this;
    if (layout === currentLayout) return;
    if (!storedLayouts.has(layout)) await this.link(Math.abs(runSeed) + layout, `${path}.${layout}`);
    if (currentLayout <= MAX_STORED_LAYOUTS) {
      await rename(path, `${path}.${currentLayout}`);
      storedLayouts.add(currentLayout);
    } else await rm(path);
    await rename(`${path}.${layout}`, path);
    this.currentLayout = layout;
  }
}
