import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { getOperation } from "./openapi.ts";

export const TOKEN = "ghs_fakeTestToken0123456789";

/** Error responses for `github.fail`. */
export const FAULTS = {
  secondaryRateLimit: {
    status: 403,
    headers: { "retry-after": "1" },
    body: { message: "You have exceeded a secondary rate limit." },
  },
  rateLimit: (seconds: number) => ({
    status: 403,
    headers: {
      "x-ratelimit-remaining": "0",
      "x-ratelimit-reset": `${Math.floor(Date.now() / 1000) + seconds}`,
    },
    body: { message: "API rate limit exceeded for installation." },
  }),
  forbidden: { status: 403, body: { message: "Resource not accessible by integration" } },
  notFound: { status: 404, body: { message: "Not Found" } },
  badGateway: { status: 502, body: { message: "Server Error" } },
};

/**
 * A GitHub on loopback for one test, at an Enterprise Server's path. It has no routes until the test adds them:
 *
 *     github.route("GET /repos/{owner}/{repo}/issues", ({ params, query, body }) => ({ body: [{ number: 1 }] }));
 *
 * A route gives `{ status = 200, headers, body }` with only the fields that matter: the rest come from GitHub's
 * schema, and lists are paged. A request or answer that breaks the schema, or an unknown route, fails the test.
 * The schema comes from `tests/system/install.sh action`, so tests outside tests/system pass `schema: false`.
 */
export async function startGitHub({ schema = true } = {}) {
  const routes = new Map();
  const faults = [];
  const violations = [];
  const github = {
    apiUrl: "",
    /** `{ route, params, query, body, token }` of each request, in order. */
    requests: [],
    /** The valid tokens. */
    tokens: new Set([TOKEN]),
    /** Refuses every write, as for a fork's pull request. */
    readOnly: false,
    route(route: string, handler) {
      const pattern = new RegExp(
        `^${route.replace(" ", " /api(?:/v3)?").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`,
      );
      const operation = schema && route !== "POST /graphql" ? getOperation(route) : undefined;
      routes.set(route, { route, pattern, handler, operation });
    },
    /**
     * Returns `answer` for the next requests of `route`. With `afterEffect`, the route's handler runs first.
     */
    fail(route: string, answer, { times = 1, afterEffect = false, meanwhile = () => {} } = {}) {
      faults.push({ route, answer, times, afterEffect, meanwhile });
    },
  };

  async function handleRequest(incoming) {
    const url = new URL(incoming.url, github.apiUrl);
    const line = `${incoming.method} ${url.pathname}`;
    const found = [...routes.values()].find(({ pattern }) => pattern.test(line));
    if (!found) throw new Error(`The fake GitHub has no route for ${line}`);
    const { route, pattern, handler, operation } = found;
    const params = Object.entries(pattern.exec(line).groups ?? {});
    const request = {
      route,
      params: Object.fromEntries(params.map(([name, value]) => [name, decodeURIComponent(value)])),
      query: Object.fromEntries(url.searchParams),
      body: JSON.parse((await text(incoming)) || "null") ?? undefined,
      token: incoming.headers.authorization?.split(" ")[1],
    };
    github.requests.push(request);
    operation?.checkRequest(request);
    if (!github.tokens.has(request.token)) return { status: 401, body: { message: "Bad credentials" } };
    if (github.readOnly && incoming.method !== "GET" && route !== "POST /graphql") return FAULTS.forbidden;
    const fault = faults.find((each) => each.route === route && each.times > 0);
    if (fault) {
      fault.times--;
      if (fault.afterEffect) await handler(request);
      await fault.meanwhile();
      return fault.answer;
    }
    const { status = 200, headers, body } = paginateResponse(await handler(request), url);
    return { status, headers, body: operation ? operation.completeResponse(status, body) : body };
  }

  const server = createServer(async (incoming, response) => {
    const { status, headers, body } = await handleRequest(incoming).catch((error) => {
      violations.push(error.message);
      return { status: 422, body: { message: error.message } };
    });
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  github.apiUrl = `http://127.0.0.1:${server.address().port}/api/v3`;
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
    expect(violations).toEqual([]);
  });
  return github;
}

/** Pages a list, whether bare or beside its `total_count`. */
function paginateResponse(answer, url) {
  const { body } = answer;
  const key =
    body?.total_count === undefined ? undefined : Object.keys(body).find((each) => Array.isArray(body[each]));
  const list = key ? body[key] : body;
  if (!Array.isArray(list)) return answer;
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const page = Number(url.searchParams.get("page") ?? 1);
  const items = list.slice((page - 1) * size, page * size);
  url.searchParams.set("page", `${page + 1}`);
  const link = page * size < list.length ? { link: `<${url}>; rel="next"` } : {};
  return {
    ...answer,
    headers: { ...answer.headers, ...link },
    body: key ? { ...body, [key]: items } : items,
  };
}
