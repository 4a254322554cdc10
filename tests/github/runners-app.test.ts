import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { connectGitHubClient } from "../../src/github/client.ts";
import { createAppConnection } from "../../src/github/runners-app.ts";
import { UserError } from "../../src/util/errors.ts";
import { serveApp } from "../support/github/runners.ts";
import { FAULTS, startGitHub } from "../support/github/server.ts";

const INSTALLATION = "GET /repos/{owner}/{repo}/installation";
const ACCESS_TOKEN = "POST /app/installations/{installation_id}/access_tokens";
const keys = generateKeyPairSync("rsa", { modulusLength: 2048 });

test.each([
  [
    "has another App's key",
    INSTALLATION,
    { status: 401, body: { message: "A JSON web token could not be decoded" } },
    "belong together",
  ],
  ["is not installed", INSTALLATION, FAULTS.notFound, "not installed on acme/db"],
  [
    "lacks the permission",
    ACCESS_TOKEN,
    { status: 422, body: { message: "The permissions requested are not granted to this installation." } },
    "Administration: read and write",
  ],
])("an App that %s gets an error with the remedy", async (_, route, answer, remedy) => {
  const github = await startGitHub({ schema: false });
  serveApp(github, keys.publicKey);
  github.fail(route, answer);
  const connection = createAppConnection(
    { appId: "7", privateKey: keys.privateKey.export({ type: "pkcs1", format: "pem" }) },
    async (token) => connectGitHubClient({ token, apiUrl: github.apiUrl, owner: "acme", repo: "db" }),
  );
  const error = await connection().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toContain(remedy);
});
