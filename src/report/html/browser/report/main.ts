import type { ReportData } from "../../report-data.ts";
import { createElement, readData } from "../dom.ts";
import { createPageHeader } from "../theme.ts";
import { createMetricsSection } from "./metrics.ts";
import { createSection } from "./section.ts";
import "./report.css";

const { title, summary, before, after, metrics, changes } = readData<ReportData>("report");
document.body.prepend(
  createPageHeader(title, summary),
  createElement(
    "main",
    {},
    ...before.map(createSection),
    metrics.length > 0 && createMetricsSection(metrics, changes),
    ...after.map(createSection),
  ),
);
