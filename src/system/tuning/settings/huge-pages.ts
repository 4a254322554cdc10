import { planValueChange, type TuningSetting } from "../setting.ts";

const DIRECTORY = "/sys/kernel/mm/transparent_hugepage";

export const hugePages: TuningSetting = {
  benefit: "speed no longer depends on how fragmented memory is",
  plan(files, { hugePages: { mode } }) {
    if (!files.has(`${DIRECTORY}/enabled`)) {
      return mode === "never" ? [] : { unsupported: "the kernel has no transparent huge pages" };
    }
    // Where huge pages stay on, compaction moves to the background and out of page faults.
    const defrag = mode === "never" ? "never" : "defer+madvise";
    return [
      ...planValueChange(files, `${DIRECTORY}/enabled`, mode),
      ...planValueChange(files, `${DIRECTORY}/defrag`, defrag),
    ];
  },
};
