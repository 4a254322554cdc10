import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { createStore, runWorkflow } from "../../support/act.ts";
import { servePullRequest } from "../../support/github/pull-requests.ts";
import { startGitHub } from "../../support/github/server.ts";
import { createOrigin, readRecordedPayload } from "../../support/github/workflow.ts";
import { createReportCommand } from "../../support/repository.ts";

export const createCostTask = (file: string) => ({
  run: createReportCommand(`$(cat ${file})`),
  format: "json",
});
export const ONE_TASK = { paths: "cost", tasks: { pack: createCostTask("cost") } };
export const TWO_CLUSTERS = {
  clusters: { big: { roles: {} } },
  tasks: { pack: createCostTask("cost"), load: { ...createCostTask("load"), cluster: "big" } },
};
/** The id that the fake GitHub gives the pull request's head repository. */
const REPOSITORY_ID = 7;
const CALLER_PATH = ".github/workflows/noisegate.yml";

/** A repository on GitHub with pull request 2 open, and the events of its lifecycle. */
export async function createProject(release, config, files = {}) {
  const github = await startGitHub();
  const pull = servePullRequest(github, { number: 2, head: "" });
  const origin = createOrigin();
  const base = origin.commit({ "noisegate.yml": stringify(config), cost: "100", load: "100", ...files });
  origin.git("switch", "--create", "changes");
  const store = createStore();
  const { repository } = readRecordedPayload("pull_request", "opened");
  let runId = 100;

  return {
    github,
    pull,
    origin,
    base,
    store,
    repository,
    push(changes) {
      pull.head = origin.commit(changes);
    },
    /** Runs the released CLI in the repository, commits what it wrote, and returns the workflow at `CALLER_PATH`. */
    async generateWorkflows(...args) {
      await release.runCli(origin.root, ...args);
      this.push({});
      return parse(readFileSync(join(origin.root, CALLER_PATH), "utf8"));
    },
    /** Commits `caller`, and returns it as `noisegate update-workflows` leaves it. */
    installCaller(caller) {
      origin.commit({ [CALLER_PATH]: stringify(caller) });
      return this.generateWorkflows("update-workflows");
    },
    pullRequest(
      action = "synchronize",
      { label = "", fromFork = false, state = "open", changes = undefined } = {},
    ) {
      // No `edited` payload is recorded.
      const payload = {
        ...readRecordedPayload("pull_request", changes ? "opened" : action),
        action,
        changes,
      };
      payload.pull_request.state = state;
      payload.pull_request.base.ref = pull.baseBranch;
      const { head, base: target } = payload.pull_request;
      head.sha = pull.head;
      head.repo.id = REPOSITORY_ID;
      if (!fromFork) target.repo.id = REPOSITORY_ID;
      payload.pull_request.labels = pull.labels;
      if (label) payload.label.name = label;
      return {
        event: "pull_request",
        payload,
        sha: origin.merge(pull.head, pull.baseBranch),
        ref: "refs/pull/2/merge",
      };
    },
    /** Runs a caller, and records a pull request's run as GitHub would. */
    async run(caller, event, more = {}) {
      const id = ++runId;
      const ran = await runWorkflow({
        release,
        caller,
        github,
        origin: origin.root,
        store,
        runId: id,
        ...event,
        ...more,
      });
      if (event.event === "pull_request") {
        const conclusion = ran.code === 0 ? "success" : "failure";
        const artifacts = store.artifacts(id);
        pull.addRun(pull.head, "2027-01-01T10:00:00Z", REPOSITORY_ID, { id, conclusion, artifacts });
      }
      const readResult = () => JSON.parse(store.read(id, `noisegate.${caller.name}.result`, "result.json"));
      return { ...ran, id, result: readResult };
    },
  };
}

/** A caller with more inputs and secrets for its one job. */
export function configureCaller(caller, inputs, secrets = {}) {
  const [job] = Object.values(caller.jobs);
  Object.assign(job, { with: { ...job.with, ...inputs }, secrets: { ...job.secrets, ...secrets } });
  return caller;
}
