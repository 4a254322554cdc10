import type { CapacityResult } from "../commands/study/capacity-file.ts";
import { formatCount, formatNumber } from "../util/format.ts";

export function renderCapacity(result: CapacityResult): string {
  const { target, confidence, samples, min, max, bestCase, nodes, ratio, probability, assumption } = result;
  // Rounded down, since 99.9996% is not a certainty.
  const formatProbability = (fraction: number): string => `${Math.floor(fraction * 1e6 + 1e-4) / 1e4}%`;
  const span = [...new Set([min, max])].map((value) => formatNumber(value)).join(" to ");
  return [
    `To reach ${formatNumber(target)} in total, from ${formatCount(samples, "sample")} of ${span}:`,
    `  In the best case: ${formatCount(bestCase, "node")}`,
    `  With ${formatProbability(confidence)} confidence: ${formatCount(nodes, "node")} (probability ${formatProbability(probability)})`,
    `  Ratio: ${ratio.toFixed(2)}`,
    assumption,
    ...(samples * (1 - confidence) < 1
      ? ["There are too few samples to show a bad node as rare as that confidence allows. Measure more."]
      : []),
  ].join("\n");
}
