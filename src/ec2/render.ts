import { escapeTerminalText } from "../util/escape.ts";
import { formatCount } from "../util/format.ts";
import { formatTextTable } from "../util/table.ts";
import type { SetupCheck } from "./check.ts";
import type { Listing } from "./list.ts";

const HEADINGS = ["Run", "Cluster", "Nodes", "Type", "Zone", "Ends by", "Cost so far"];

export function renderClusterList({ clusters, queue, maxNodes }: Listing): string {
  const rows = clusters.map(({ run, cluster, instanceType, zone, deadline, cost }) => {
    const usd = cost.usd === undefined ? "unknown" : `$${cost.usd.toFixed(2)}`;
    return [run, cluster, String(cost.nodes), instanceType, zone, deadline, usd].map(escapeTerminalText);
  });
  const columns = HEADINGS.map((title) => ({ title }));
  return [
    ...(rows.length > 0 ? formatTextTable(columns, rows) : ["No cluster is live."]),
    ...queue.map(({ run, nodes, admitted }) =>
      escapeTerminalText(
        `${run} ${admitted ? "holds" : "waits for"} ${nodes} of ${formatCount(maxNodes, "node")}.`,
      ),
    ),
  ].join("\n");
}

export function renderSetupChecks(findings: readonly SetupCheck[]): string {
  const rows = findings.map(({ name, ok, detail }) => [
    name,
    ok ? "ok" : "FAILED",
    escapeTerminalText(detail),
  ]);
  return formatTextTable([{ title: "Check" }, { title: "State" }, { title: "" }], rows).join("\n");
}
