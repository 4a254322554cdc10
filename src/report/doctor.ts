import type { HostDiagnosis } from "../system/doctor.ts";
import { formatCount, formatPercent, formatValue, NONE } from "../util/format.ts";
import { formatTextTable } from "../util/table.ts";
import { STATE_LABELS } from "./tuning.ts";

export function renderDiagnosis({
  fingerprint: host,
  knobs,
  canaries,
  nativeProfiling,
  advice,
}: HostDiagnosis): string {
  const facts = Object.entries({
    CPU: `${host.cpu}, ${formatCount(host.cpus, "CPU")} online`,
    Microcode: host.microcode,
    Memory: formatValue(host.memoryBytes, "B"),
    Kernel: host.kernel,
    Image: host.image,
    "Instance type": host.instanceType,
    Zone: host.zone,
    "Native profiling": nativeProfiling.state === "ready" ? "works" : "unavailable",
  }).flatMap(([fact, value]) => (value === undefined ? [] : [[fact, value]]));
  return [
    formatTextTable([{ title: "Host" }, { title: "" }], facts),
    formatTextTable(
      [{ title: "Setting" }, { title: "State" }, { title: "" }],
      knobs.map(({ name, state, reason }) => [name, STATE_LABELS[state], reason ?? ""]),
    ),
    formatTextTable(
      [{ title: "Canary" }, { title: "Median", align: "right" }, { title: "Range", align: "right" }],
      canaries.map(({ name, unit, median, range }) => [
        name,
        formatValue(median, unit),
        range === null ? NONE : formatPercent(range),
      ]),
    ),
    advice.length > 0
      ? ["What would help", ...advice.map((line) => `- ${line}`)]
      : ["This host is quiet, and as tuned as it can be."],
  ]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
