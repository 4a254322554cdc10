import { expect, test } from "vitest";
import { getOperation } from "../support/github/openapi.ts";

const CREATE_CHECK = "POST /repos/{owner}/{repo}/check-runs";

test("the fake rejects requests that GitHub's schema rejects", () => {
  const { checkRequest } = getOperation(CREATE_CHECK);
  const body = { name: "gate", head_sha: "abc" };
  expect(() => checkRequest({ query: {}, body })).not.toThrow();
  expect(() => checkRequest({ query: {}, body: { ...body, conclusion: "fine" } })).toThrow("conclusion");
  expect(() => checkRequest({ query: { colour: "red" }, body })).toThrow("no parameter colour");
  expect(() => getOperation("GET /repos/{owner}/{repo}/benchmarks")).toThrow("no operation");
});

test("the fake completes its responses from the schema, and rejects those that violate it", () => {
  const { completeResponse } = getOperation(CREATE_CHECK);
  expect(completeResponse(201, { id: 5 })).toMatchObject({ id: 5, node_id: expect.any(String) });
  expect(() => completeResponse(201, { id: "five" })).toThrow("must be integer");
  expect(() => completeResponse(200, {})).toThrow("never answers");
});
