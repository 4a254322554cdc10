import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { roleCredentials } from "../../src/ec2/aws.ts";

/** Starts a fake STS that responds with each of `errorCodes` in turn, and then with credentials. */
async function startSts(errorCodes: string[]) {
  const receivedTokens = [];
  const server = createServer(async (request, response) => {
    receivedTokens.push(new URLSearchParams(await text(request)).get("WebIdentityToken"));
    const code = errorCodes.shift();
    response.writeHead(code ? 400 : 200, { "content-type": "text/xml", connection: "close" });
    response.end(
      code
        ? `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${code}</Message></Error></ErrorResponse>`
        : `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>ASIAX</AccessKeyId></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  vi.stubEnv("AWS_ENDPOINT_URL", `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  onTestFinished(() => {
    server.close();
    vi.unstubAllEnvs();
  });
  let tokenCount = 0;
  const getCredentials = roleCredentials({
    role: "arn:aws:iam::111122223333:role/noisegate",
    region: "us-east-1",
    session: "run",
    idToken: async () => `token-${++tokenCount}`,
  });
  return { getCredentials, receivedTokens };
}

test("InvalidIdentityToken is retried with a new OIDC token", async () => {
  const { getCredentials, receivedTokens } = await startSts(["InvalidIdentityToken", "InvalidIdentityToken"]);
  expect(await getCredentials()).toMatchObject({ accessKeyId: "ASIAX" });
  expect(receivedTokens).toEqual(["token-1", "token-2", "token-3"]);
});

test("IDPCommunicationError is retried", async () => {
  const { getCredentials } = await startSts(["IDPCommunicationError"]);
  expect(await getCredentials()).toMatchObject({ accessKeyId: "ASIAX" });
});

test("AccessDenied is not retried, and the error names the stack settings to check", async () => {
  const { getCredentials, receivedTokens } = await startSts(["AccessDenied"]);
  await expect(getCredentials()).rejects.toThrow("repository and repositoryId");
  expect(receivedTokens).toHaveLength(1);
});
