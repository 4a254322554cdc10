import { verify } from "node:crypto";

export const RUNNER_ROUTES = {
  downloads: "GET /repos/{owner}/{repo}/actions/runners/downloads",
  register: "POST /repos/{owner}/{repo}/actions/runners/generate-jitconfig",
  list: "GET /repos/{owner}/{repo}/actions/runners",
  get: "GET /repos/{owner}/{repo}/actions/runners/{runner_id}",
  remove: "DELETE /repos/{owner}/{repo}/actions/runners/{runner_id}",
};

const NOT_FOUND = { status: 404, body: { message: "Not Found" } };

/** Adds self-hosted runners to a fake GitHub. A runner is offline until `connect` is given its config. */
export function serveRunners(
  github,
  { url = "https://github.invalid/runner.tar.gz", sha256 = "0".repeat(64) } = {},
) {
  const runners = new Map();
  let lastId = 0;
  const toResponse = ({ jitConfig: _, ...runner }) => runner;
  github.route(RUNNER_ROUTES.downloads, () => ({
    body: ["osx x64", "linux arm", "linux x64", "linux arm64"].map((platform) => {
      const [os, architecture] = platform.split(" ");
      return { os, architecture, download_url: `${url}?${os}-${architecture}`, sha256_checksum: sha256 };
    }),
  }));
  github.route(RUNNER_ROUTES.register, ({ body: { name, labels } }) => {
    if (name.length > 64) return { status: 422, body: { message: "The name is too long" } };
    if ([...runners.values()].some((runner) => runner.name === name)) {
      return { status: 409, body: { message: "Already exists" } };
    }
    const id = ++lastId;
    // A real config is longer than 4 KB.
    const jitConfig = Buffer.from(`jit-secret-${id}-`.repeat(300)).toString("base64");
    const runner = {
      id,
      name,
      status: "offline",
      busy: false,
      labels: labels.map((one) => ({ name: one })),
      jitConfig,
    };
    runners.set(id, runner);
    return { status: 201, body: { runner: toResponse(runner), encoded_jit_config: jitConfig } };
  });
  github.route(RUNNER_ROUTES.list, () => ({
    body: { total_count: runners.size, runners: [...runners.values()].map(toResponse) },
  }));
  github.route(RUNNER_ROUTES.get, ({ params }) => {
    const runner = runners.get(Number(params.runner_id));
    return runner ? { body: toResponse(runner) } : NOT_FOUND;
  });
  github.route(RUNNER_ROUTES.remove, ({ params }) => {
    const id = Number(params.runner_id);
    if (runners.get(id)?.busy) return { status: 422, body: { message: "The runner is still running a job" } };
    return runners.delete(id) ? { status: 204 } : NOT_FOUND;
  });
  return {
    all: () => [...runners.values()],
    connect(jitConfig: string) {
      const runner = [...runners.values()].find((one) => one.jitConfig === jitConfig);
      if (runner) runner.status = "online";
      return runner;
    },
  };
}

/** Adds the jobs of a workflow run. `jobsNow` gives each one's `label` and `status`, and the time it was `queued`. */
export function serveJobs(github, jobsNow) {
  github.route("GET /repos/{owner}/{repo}/actions/runs/{run_id}/attempts/{attempt_number}/jobs", () => {
    const jobs = jobsNow().map(({ label, status, queued = Date.now() }) => ({
      labels: [label],
      status,
      created_at: new Date(queued).toISOString(),
    }));
    return { body: { total_count: jobs.length, jobs } };
  });
}

/** Adds an installed GitHub App, which must sign with the private half of `publicKey`. */
export function serveApp(github, publicKey) {
  const token = "ghs_installationToken0123456789";
  const granted = [];
  const known = github.tokens;
  const isSigned = (jwt = "") => {
    const [header, claims, signature = ""] = jwt.split(".");
    return verify(
      "sha256",
      Buffer.from(`${header}.${claims}`),
      publicKey,
      Buffer.from(signature, "base64url"),
    );
  };
  github.tokens = {
    has: (given) => known.has(given) || (given === token && granted.length > 0) || isSigned(given),
  };
  github.route("GET /repos/{owner}/{repo}/installation", () => ({ body: { id: 9 } }));
  github.route("POST /app/installations/{installation_id}/access_tokens", ({ body }) => {
    granted.push(body);
    return { status: 201, body: { token } };
  });
  return { granted };
}
