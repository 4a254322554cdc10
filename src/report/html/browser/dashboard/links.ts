import { abbreviateCommit } from "../../../../util/format.ts";
import type { DashboardAcceptance, DashboardData } from "../../dashboard-data.ts";
import { type Child, createElement } from "../dom.ts";
import { DEFAULT_VIEW, formatView } from "./view.ts";

/** One commit, or the range after `from` up to `to`. */
export function createCommitLink({ repository }: DashboardData, to: string, from = to): HTMLElement {
  const text = createElement(
    "code",
    {},
    from === to ? abbreviateCommit(to) : `${abbreviateCommit(from)}…${abbreviateCommit(to)}`,
  );
  const path = from === to ? `commit/${to}` : `compare/${from}...${to}`;
  return repository ? createElement("a", { href: `${repository}/${path}` }, text) : text;
}

/** A link that opens exactly the metric `id`. */
export function createMetricLink(id: string): HTMLAnchorElement {
  return createElement("a", { href: formatView({ ...DEFAULT_VIEW, metric: id }) }, id);
}

export function describeAcceptance({ repository }: DashboardData, acceptance: DashboardAcceptance): Child[] {
  const { reason, issue } = acceptance;
  const issueLink =
    issue !== undefined &&
    (repository ? createElement("a", { href: `${repository}/issues/${issue}` }, `#${issue}`) : `#${issue}`);
  return [createElement("strong", {}, "Accepted"), ` on ${formatDate(acceptance)}: ${reason} `, issueLink];
}

export function formatDate({ time }: { readonly time: number }): string {
  return new Date(time * 1000).toISOString().slice(0, 10);
}
