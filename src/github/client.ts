import { setTimeout as sleep } from "node:timers/promises";
import { Octokit, RequestError } from "octokit";
import pRetry from "p-retry";
import { VERSION } from "../util/version.ts";

export interface Connection {
  readonly token: string;
  /** `GITHUB_API_URL`, which on Enterprise Server ends in `/api/v3`. */
  readonly apiUrl: string;
  readonly owner: string;
  readonly repo: string;
  readonly signal?: AbortSignal | undefined;
  readonly onWait?: ((text: string) => void) | undefined;
}

export interface GitHub {
  /** Retries each request that gets a rate limit or a server error. */
  readonly octokit: Octokit;
  readonly repository: { readonly owner: string; readonly repo: string };
  /**
   * Retries all of `steps` instead, for a write that depends on a read: the read is stale after a wait, and a
   * write that returned an error may have succeeded.
   */
  retryOperation<Value>(steps: (octokit: Octokit) => Promise<Value>): Promise<Value>;
}

const RETRIES = 4;
const MAX_WAIT_SECONDS = 15 * 60;
const REQUEST_TIMEOUT_MS = 60_000;

export function connectGitHubClient({ token, apiUrl, owner, repo, signal, onWait }: Connection): GitHub {
  const createOctokit = (): Octokit =>
    new Octokit({
      auth: token,
      baseUrl: apiUrl.replace(/\/$/, ""),
      userAgent: `noisegate/${VERSION}`,
      // These plugins can repeat only a single request, and their waits cannot be cancelled.
      retry: { enabled: false },
      throttle: { enabled: false },
      request: {
        fetch: (url: string, init: RequestInit) =>
          fetch(url, {
            ...init,
            signal: AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(signal ? [signal] : [])]),
          }),
      },
    });
  const withRetries = <Value>(attempt: () => Promise<Value> | Value): Promise<Value> =>
    pRetry(attempt, {
      retries: RETRIES,
      minTimeout: 0,
      async shouldRetry({ error, attemptNumber }) {
        const seconds = computeRetryDelay(error, attemptNumber);
        if (seconds === undefined || seconds > MAX_WAIT_SECONDS || signal?.aborted) return false;
        onWait?.(`GitHub: ${error.message} Trying again in ${seconds} s.`);
        return sleep(seconds * 1000, true, { signal });
      },
    });
  const [octokit, unretried] = [createOctokit(), createOctokit()];
  octokit.hook.wrap("request", (request, options) => withRetries(() => request(options)));
  return {
    octokit,
    repository: { owner, repo },
    retryOperation: (steps) => withRetries(() => steps(unretried)),
  };
}

/** Seconds to wait, by GitHub's rules for its two rate limits; undefined where trying again cannot help. */
function computeRetryDelay(error: Error, attempt: number): number | undefined {
  if (!(error instanceof RequestError)) return undefined;
  if (error.status >= 500) return attempt ** 2;
  if (error.status !== 403 && error.status !== 429) return undefined;
  const headers = error.response?.headers ?? {};
  if (headers["retry-after"]) return Number(headers["retry-after"]) || 60;
  if (headers["x-ratelimit-remaining"] === "0") {
    return Math.max(Math.ceil(Number(headers["x-ratelimit-reset"]) - Date.now() / 1000) || 0, 0) + 1;
  }
  return error.status === 429 || /rate limit/i.test(error.message) ? 60 * attempt : undefined;
}

/**
 * Whether `error` is due to a missing permission. GitHub returns 404 for a resource that the token cannot
 * read.
 */
export function isForbidden(error: unknown): boolean {
  return (
    error instanceof RequestError &&
    [403, 404].includes(error.status) &&
    computeRetryDelay(error, 1) === undefined
  );
}
