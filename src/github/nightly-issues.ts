import type { Octokit } from "octokit";
import type { Alert } from "../commands/history/alerts.ts";
import type { Analysis } from "../commands/history/analysis.ts";
import type { Acceptance } from "../commands/history/entries.ts";
import type { IssueTracker } from "../commands/history/publish.ts";
import { formatAlertTitle, renderAlertMarkdown } from "../report/history.ts";
import type { GitHub } from "./client.ts";

type Issue = Awaited<ReturnType<Octokit["rest"]["issues"]["listForRepo"]>>["data"][number];

const LABEL = "performance";
/** A recovery is detectable after two nightly runs, so a closed issue is not reopened before then. */
const RUNS_TO_RECOVER = 2;
const HOW_TO_CLOSE =
  "This issue closes by itself on recovery. If the change is meant, close it as **not planned**: the new level is then accepted.";
const CLEARED = "This no longer alerts: it recovered, was accepted, or is no longer measured this way.";

/** The issues of one history. They are identified by their author and a hidden marker, which no other account can forge together. */
export class NightlyIssues implements IssueTracker {
  private readonly marker: string;
  private readonly github: GitHub;

  constructor(github: GitHub, location: string) {
    this.github = github;
    this.marker = `<!-- noisegate-nightly ${Buffer.from(location).toString("base64")} `;
  }

  /** An acceptance for each alert whose issue a maintainer closed as not planned. */
  async readAcceptances(analysis: Analysis): Promise<Acceptance[]> {
    const issues = await this.listIssuesByAlert(this.github.octokit, analysis);
    return analysis.alerts.flatMap((alert) => {
      const issue = issues.get(alert.id);
      if (!issue?.closed_at || issue.state !== "closed" || issue.state_reason !== "not_planned") return [];
      const [time, metrics] = [
        new Date(issue.closed_at).toISOString(),
        alert.metrics.map(({ series }) => series.id),
      ];
      return [
        {
          kind: "acceptance",
          time,
          metrics,
          reason: "Its issue was closed as not planned.",
          issue: issue.number,
        },
      ];
    });
  }

  /** Opens or updates an issue for each alert, and closes the others. */
  async update(analysis: Analysis): Promise<void> {
    const { repository } = this.github;
    await this.github.retryOperation(async (octokit) => {
      const { create, update, createComment } = octokit.rest.issues;
      const issues = await this.listIssuesByAlert(octokit, analysis);
      for (const alert of analysis.alerts) {
        const issue = issues.get(alert.id);
        issues.delete(alert.id);
        const text = { title: formatAlertTitle(alert), body: this.renderBody(alert) };
        if (!issue) await create({ ...repository, ...text, labels: [LABEL] });
        else if (issue.state === "open" ? issue.body !== text.body : wasClosedPrematurely(issue, analysis)) {
          await update({ ...repository, ...text, issue_number: issue.number, state: "open" });
        }
      }
      for (const { number: issue_number, state } of issues.values()) {
        if (state !== "open") continue;
        await update({ ...repository, issue_number, state: "closed", state_reason: "completed" });
        await createComment({ ...repository, issue_number, body: CLEARED });
      }
    });
  }

  private renderBody(alert: Alert): string {
    return `${this.marker}${alert.id} -->\n${renderAlertMarkdown(alert)}\n\n${HOW_TO_CLOSE}`;
  }

  /** The newest issue of each alert, by alert id. An issue that produced an acceptance is omitted. */
  private async listIssuesByAlert(octokit: Octokit, { history }: Analysis): Promise<Map<string, Issue>> {
    const { viewer } = await octokit.graphql<{ viewer: { login: string } }>("{ viewer { login } }");
    const query = {
      ...this.github.repository,
      creator: viewer.login,
      state: "all",
      direction: "asc",
      per_page: 100,
    } as const;
    const issues = await octokit.paginate(octokit.rest.issues.listForRepo, query);
    return new Map(
      issues
        .filter(
          ({ body, number }) =>
            body?.startsWith(this.marker) && history.acceptances.every(({ issue }) => issue !== number),
        )
        .map((issue) => [issue.body?.slice(this.marker.length).split(" ")[0] ?? "", issue]),
    );
  }
}

function wasClosedPrematurely({ closed_at, state_reason }: Issue, { history }: Analysis): boolean {
  const since = history.nights.filter(({ time }) => Date.parse(time) > Date.parse(closed_at ?? ""));
  return state_reason !== "duplicate" && since.length >= RUNS_TO_RECOVER;
}
