const BOT = "github-actions[bot]";

/** Adds a repository's issues to the fake GitHub. `now` is the time at which one is closed. */
export function serveIssues(github, now = () => Date.now()) {
  const issues = [];
  const updateIssue = (issue, fields) => {
    const isClosing = fields.state === "closed" && issue.state === "open";
    Object.assign(issue, fields, fields.state === "open" && { closed_at: null, state_reason: null });
    if (isClosing) issue.closed_at = new Date(now()).toISOString().replace(/\.\d+/, "");
  };
  const openIssue = (fields, login = BOT) => {
    issues.push({ number: issues.length + 1, state: "open", user: { login }, notes: [], ...fields });
    return issues.at(-1);
  };
  const toResponse = ({ notes: _, ...issue }) => issue;
  const findIssue = ({ issue_number }) => issues[issue_number - 1];
  github.route("POST /graphql", () => ({ body: { data: { viewer: { login: BOT } } } }));
  github.route("GET /repos/{owner}/{repo}/issues", ({ query: { creator, state = "open" } }) => ({
    body: issues
      .filter(
        (issue) => issue.user.login === (creator ?? issue.user.login) && [issue.state, "all"].includes(state),
      )
      .map(toResponse),
  }));
  github.route("POST /repos/{owner}/{repo}/issues", ({ body }) => ({
    status: 201,
    body: toResponse(openIssue(body)),
  }));
  github.route("PATCH /repos/{owner}/{repo}/issues/{issue_number}", ({ params, body }) => {
    updateIssue(findIssue(params), body);
    return { body: toResponse(findIssue(params)) };
  });
  github.route("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", ({ params, body }) => {
    findIssue(params).notes.push(body.body);
    return { status: 201, body };
  });
  return { issues, open: openIssue, change: updateIssue };
}
