import type { Cost } from "./cost.ts";

/** "4 nodes, 96 instance-minutes, about $3.84 ...". The text is plain: the source may need escaping. */
export function describeCost({ nodes, instanceMinutes, usd, dedicatedFee, source }: Cost): string {
  const used = `${nodes} ${nodes === 1 ? "node" : "nodes"}, ${Math.round(instanceMinutes)} instance-minutes`;
  if (usd === undefined) return `${used}, cost unknown (${source})`;
  const fee = dedicatedFee ? `, of which $${dedicatedFee.toFixed(2)} is the dedicated-tenancy fee` : "";
  return `${used}, about $${usd.toFixed(2)}${fee} (${source})`;
}
