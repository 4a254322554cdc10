import { type CallTreeNode, type Frame, PROFILE_LIMITS, type ProfileTarget } from "../../result/profile.ts";
import { getOrInsert } from "../../util/maps.ts";
import type { WeightedSample } from "./attribution.ts";
import type { LocatedFrame } from "./source-locator.ts";

/** Keeps a result small. A narrower frame would be under a pixel wide in a flame graph. */
const MIN_NODE_FRACTION = 0.001;
const MAX_NODES = 800;
const SIGNIFICANT_DIGITS = 4;

interface TreeNode {
  frame?: LocatedFrame;
  readonly children: Map<string, TreeNode>;
  readonly total: { base: number; patch: number };
}

/** Returns the pruned call tree of one target's samples. `speedRatios` divide the patch's times, by pair. */
export function buildCallTree(
  samples: readonly WeightedSample[],
  pairCount: number,
  speedRatios: readonly number[],
): Pick<ProfileTarget, "frames" | "tree"> {
  const nodes: TreeNode[] = [];
  const createNode = (): TreeNode => ({ children: new Map(), total: { base: 0, patch: 0 } });
  const root = createNode();
  for (const { frames, seconds, side, pairIndex } of samples) {
    const meanSeconds = seconds / pairCount / (side === "patch" ? (speedRatios[pairIndex] ?? 1) : 1);
    root.total[side] += meanSeconds;
    let node = root;
    for (const frame of frames.slice(-PROFILE_LIMITS.treeDepth)) {
      node = getOrInsert(node.children, frame.key, createNode);
      if (!node.frame) nodes.push(node);
      if (!node.frame || side === "patch") node.frame = frame;
      node.total[side] += meanSeconds;
    }
  }
  const getWeight = ({ total }: TreeNode): number => total.base + total.patch;
  const cutoff = Math.max(
    MIN_NODE_FRACTION * getWeight(root),
    nodes.map(getWeight).sort((a, b) => b - a)[MAX_NODES] ?? 0,
  );
  const listChildren = (node: TreeNode): TreeNode[] =>
    [...node.children.values()].filter((child) => getWeight(child) > cutoff);

  const frames: Frame[] = [];
  const frameIndexes = new Map<string, number>();
  const tree: CallTreeNode[] = [];
  const appendNode = (node: TreeNode, parent: number): void => {
    const { key, name, file, startLine, line } = node.frame as LocatedFrame;
    const { textLength } = PROFILE_LIMITS;
    const frame = getOrInsert(
      frameIndexes,
      key,
      () =>
        frames.push({
          name: name.slice(0, textLength),
          file: file.slice(0, textLength),
          line: startLine ?? line,
        }) - 1,
    );
    const children = listChildren(node);
    const getSelfSeconds = (side: "base" | "patch"): number => {
      const seconds = children.reduce((rest, child) => rest - child.total[side], node.total[side]);
      // Subtraction leaves a rounding error where there is no self time.
      return seconds > 1e-9 * node.total[side] ? Number(seconds.toPrecision(SIGNIFICANT_DIGITS)) : 0;
    };
    const index =
      tree.push({ frame, parent, base: getSelfSeconds("base"), patch: getSelfSeconds("patch") }) - 1;
    for (const child of children) appendNode(child, index);
  };
  for (const child of listChildren(root)) appendNode(child, -1);
  return { frames, tree };
}
