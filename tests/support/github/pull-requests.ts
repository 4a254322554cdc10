import { FAULTS } from "./server.ts";

export const BOT = { login: "github-actions[bot]", id: 41898282, type: "Bot" };
const REPOSITORY = "/repos/{owner}/{repo}";
const COMMENT_LIMIT = 65_536;

/** The limits of a check run's annotations. GitHub's schema states most of them only in descriptions. */
function areValidAnnotations(annotations = []) {
  return (
    annotations.length <= 50 &&
    annotations.every(
      ({ path, start_line, end_line, title = "", message }) =>
        path !== "" &&
        start_line >= 1 &&
        end_line >= start_line &&
        title.length <= 255 &&
        message !== "" &&
        Buffer.byteLength(message) <= 65_536,
    )
  );
}

/** Adds the routes that publishing uses, for one pull request, and gives their state to read and change. */
export function servePullRequest(github, { number, head, branch = "changes", owner = "Codertocat" }) {
  let lastId = 1000;
  const state = {
    head,
    baseBranch: "master",
    /** `HEADGREEN` where "Only merge non-failing pull requests" is off. */
    mergingStrategy: "ALLGREEN",
    labels: [],
    comments: [],
    checkRuns: [],
    /** The pull request's events, oldest first. */
    events: [],
    /** Workflow runs, newest first. */
    runs: [],
    /** `{ after, timestamp }` of each push to its branch, newest first. */
    pushes: [],
    /** `{ commit, into }`, once it is merged. */
    merged: undefined,
    /** By login. Others have `read`. */
    permissions: {},
    addComment(user, body) {
      const id = ++lastId;
      state.comments.push({
        id,
        user,
        body,
        html_url: `https://github.invalid/pull/${number}#issuecomment-${id}`,
      });
      return state.comments.at(-1);
    },
    addLabel(name, login, created_at) {
      state.labels.push({ name });
      state.events.push({ event: "labeled", label: { name }, actor: { login }, created_at });
    },
    /** `more` may give an `id`, a `conclusion` and the names of its `artifacts`. */
    addRun(head_sha, created_at, repositoryId = 7, more = {}) {
      state.runs.unshift({
        head_sha,
        created_at,
        head_branch: branch,
        head_repository: { id: repositoryId },
        ...more,
      });
    },
  };
  const createPullResponse = () => ({
    number,
    labels: state.labels,
    head: { sha: state.head, ref: branch, repo: { id: 7, name: "Hello-World", owner: { login: owner } } },
  });
  const addRoute = (line, handler) =>
    github.route(line.replace(" ", ` ${REPOSITORY}`), (request) => {
      const asked = request.params.issue_number ?? request.params.pull_number;
      if (asked !== undefined && Number(asked) !== number) return FAULTS.notFound;
      // The schema does not state this limit.
      if (request.body?.body?.length > COMMENT_LIMIT)
        return { status: 422, body: { message: "Body is too long" } };
      return handler(request);
    });
  const findComment = ({ params }) => state.comments.find(({ id }) => id === Number(params.comment_id));

  github.route("POST /graphql", ({ body }) => {
    const mergeQueue =
      body.variables?.branch === state.baseBranch
        ? { configuration: { mergingStrategy: state.mergingStrategy } }
        : null;
    const data = body.query.includes("mergeQueue")
      ? { repository: { mergeQueue } }
      : { viewer: { databaseId: BOT.id } };
    return { body: { data } };
  });
  addRoute("GET /pulls", ({ query }) => ({
    body: [undefined, `${owner}:${branch}`].includes(query.head) ? [createPullResponse()] : [],
  }));
  addRoute("GET /pulls/{pull_number}", () => ({ body: createPullResponse() }));
  addRoute("GET /issues/{issue_number}/events", () => ({ body: state.events }));
  addRoute("GET /issues/{issue_number}/comments", () => ({ body: state.comments }));
  addRoute("POST /issues/{issue_number}/comments", ({ body }) => ({
    status: 201,
    body: state.addComment(BOT, body.body),
  }));
  addRoute("PATCH /issues/comments/{comment_id}", (request) =>
    findComment(request) ? { body: Object.assign(findComment(request), request.body) } : FAULTS.notFound,
  );
  addRoute("DELETE /issues/comments/{comment_id}", (request) => {
    if (!findComment(request)) return FAULTS.notFound;
    state.comments = state.comments.filter((comment) => comment !== findComment(request));
    return { status: 204 };
  });
  addRoute("POST /check-runs", ({ body }) => {
    if (!areValidAnnotations(body.output?.annotations))
      return { status: 422, body: { message: "Validation Failed" } };
    state.checkRuns.push({ id: ++lastId, ...body });
    return { status: 201, body: state.checkRuns.at(-1) };
  });
  addRoute("GET /commits/{ref}/check-runs", ({ params, query }) => {
    const check_runs = state.checkRuns.filter(
      (run) => run.head_sha === params.ref && run.name === query.check_name,
    );
    return { body: { total_count: check_runs.length, check_runs } };
  });
  addRoute("GET /collaborators/{username}/permission", ({ params }) => ({
    body: { permission: state.permissions[params.username] ?? "read" },
  }));
  addRoute("GET /activity", ({ params, query }) => ({
    body: params.owner === owner && query.ref === `refs/heads/${branch}` ? state.pushes : [],
  }));
  addRoute("GET /actions/runs", ({ query }) => {
    const workflow_runs = state.runs
      .filter((run) =>
        query.head_sha
          ? run.head_sha === query.head_sha
          : run.head_branch === query.branch && run.created_at <= query.created.replace(/^<=/, ""),
      )
      // A run lists the pull request as it is now, not as it was when the run started.
      .map(({ artifacts: _, ...run }) => ({
        ...run,
        pull_requests: [{ base: { ref: state.baseBranch, repo: { id: 7 } } }],
      }));
    return { body: { total_count: workflow_runs.length, workflow_runs } };
  });
  addRoute("GET /actions/runs/{run_id}/artifacts", ({ params, query }) => {
    const names = state.runs.find(({ id }) => id === Number(params.run_id))?.artifacts ?? [];
    const artifacts = names.filter((name) => name === query.name).map((name) => ({ name, expired: false }));
    return { body: { total_count: artifacts.length, artifacts } };
  });
  addRoute("GET /commits/{commit_sha}/pulls", ({ params }) => {
    const { commit, into } = state.merged ?? {};
    const merged = { merged_at: "2027-01-01T00:00:00Z", merge_commit_sha: commit, base: { ref: into } };
    return { body: commit === params.commit_sha ? [{ ...createPullResponse(), ...merged }] : [] };
  });
  return state;
}
