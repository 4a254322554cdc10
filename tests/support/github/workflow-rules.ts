// Rules that GitHub enforces and act does not.

const DEFAULT_PULL_REQUEST_TYPES = ["opened", "synchronize", "reopened"];

export function isTriggered(caller, event: string, payload): boolean {
  if (event !== "pull_request") return true;
  return (caller.on.pull_request?.types ?? DEFAULT_PULL_REQUEST_TYPES).includes(payload.action);
}

/** A called workflow of another owner gets only GitHub-hosted runners. `uses` is the calling job's. */
export function filterReachableLabels(labels: string[], uses: string, callerOwner: string): string[] {
  const hasSameOwner = uses.startsWith("./") || uses.startsWith(`${callerOwner}/`);
  return hasSameOwner ? labels : labels.filter((label) => label.startsWith("ubuntu-"));
}

/** GitHub rejects a called workflow in which any job, even a skipped one, asks for more than `granted`. */
export function findExcessPermissions(called, granted): string[] {
  return [called, ...Object.values(called.jobs)]
    .flatMap(({ permissions = {} }) => Object.entries(permissions))
    .filter(([scope, level]) => ![level, "write"].includes(granted[scope]))
    .map(([scope, level]) => `${scope}: ${level}`);
}

/** The permissions of a called workflow's job: its own, else its workflow's, else the calling job's. */
export function getJobPermissions(called, jobId: string, granted) {
  return called.jobs[jobId].permissions ?? called.permissions ?? granted;
}
