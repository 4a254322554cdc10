import { formatCount } from "../../../../util/format.ts";
import type { DashboardData } from "../../dashboard-data.ts";
import { createElement, readData } from "../dom.ts";
import { createPageHeader } from "../theme.ts";
import { createAlertsSection } from "./attention.ts";
import { createCommitLink, formatDate } from "./links.ts";
import { createMetricsSection } from "./metrics.ts";
import "./dashboard.css";

const data = readData<DashboardData>("dashboard");
const last = data.runs.at(-1);
const summary = last
  ? [
      `${formatCount(data.metrics.length, "metric")} over ${formatCount(data.runs.length, "nightly run")}. The last measured `,
      createCommitLink(data, last.commit),
      ` on ${formatDate(last)}.`,
    ]
  : ["The history has no nightly runs yet."];
document.body.prepend(
  createPageHeader(data.title, ...summary),
  createElement("main", {}, createAlertsSection(data), createMetricsSection(data)),
);
if (location.hash) document.querySelector(".controls")?.scrollIntoView();
