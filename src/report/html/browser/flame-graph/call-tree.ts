import { formatChange, formatValue } from "../../../../util/format.ts";
import type { FlameGraph } from "../../report-data.ts";

export type Side = "base" | "patch";
type Seconds = Record<Side, number>;

export interface CallNode {
  readonly name: string;
  readonly source: string;
  readonly isSignificant: boolean;
  readonly self: Seconds;
  readonly total: Seconds;
  readonly children: CallNode[];
}

/** Links the nodes of `graph`, and sums their total times. The first node is the root. */
export function buildCallTree({ nodes }: FlameGraph): CallNode[] {
  const tree = nodes.map(
    ({ name, source = "", isSignificant = false, base, patch }): CallNode => ({
      name,
      source,
      isSignificant,
      self: { base, patch },
      total: { base, patch },
      children: [],
    }),
  );
  for (const [index, node] of [...tree.entries()].reverse()) {
    const parent = tree[nodes[index]?.parent ?? -1];
    if (!parent) continue;
    parent.children.push(node);
    parent.total.base += node.total.base;
    parent.total.patch += node.total.patch;
  }
  return tree;
}

/** The total time of the nodes under `node` that satisfy `isMatch`. A recursive call is counted once. */
export function sumMatches(node: CallNode, isMatch: (node: CallNode) => boolean): Seconds {
  if (isMatch(node)) return node.total;
  return node.children
    .map((child) => sumMatches(child, isMatch))
    .reduce((a, b) => ({ base: a.base + b.base, patch: a.patch + b.patch }), { base: 0, patch: 0 });
}

/** `1.2 ms → 1.5 ms (+25.0%)`. */
export function formatSeconds({ base, patch }: Seconds): string {
  const change = base > 0 && patch > 0 ? ` (${formatChange(patch / base - 1)})` : "";
  return `${formatValue(base, "s")} → ${formatValue(patch, "s")}${change}`;
}
