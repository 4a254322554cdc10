import { App } from "octokit";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { type GitHub, isForbidden } from "./client.ts";
import { hasStatus } from "./runners.ts";

/** An installation token expires after an hour, and a start may be queued for longer. */
const RENEW_AFTER_MS = 30 * 60_000;

/** Connects as a GitHub App, with tokens for one repository's runners and nothing else. */
export function createAppConnection(
  app: { appId: string; privateKey: string },
  connect: (token: string) => Promise<GitHub>,
): () => Promise<GitHub> {
  let current: { github: GitHub; renewAt: number } | undefined;
  return async () => {
    if (!current || Date.now() > current.renewAt) {
      const token = await createInstallationToken(await connect(await signAsApp(app)));
      current = { github: await connect(token), renewAt: Date.now() + RENEW_AFTER_MS };
    }
    return current.github;
  };
}

async function signAsApp(app: { appId: string; privateKey: string }): Promise<string> {
  try {
    return ((await new App(app).octokit.auth({ type: "app" })) as { token: string }).token;
  } catch (error) {
    throw new UserError(
      `The App's private key cannot be used (${getErrorMessage(error)}). Give the whole of its .pem file.`,
    );
  }
}

async function createInstallationToken({ octokit, repository }: GitHub): Promise<string> {
  const installation = await octokit.rest.apps.getRepoInstallation(repository).catch((error) => {
    if (hasStatus(error, 401)) {
      throw new UserError(
        `GitHub does not know this App (${getErrorMessage(error)}). Check that its id and private key belong together.`,
      );
    }
    if (!isForbidden(error)) throw error;
    throw new UserError(
      `The GitHub App is not installed on ${repository.owner}/${repository.repo}. Install it.`,
    );
  });
  const { data } = await octokit.rest.apps
    .createInstallationAccessToken({
      installation_id: installation.data.id,
      repositories: [repository.repo],
      permissions: { administration: "write" },
    })
    .catch((error) => {
      if (!hasStatus(error, 422)) throw error;
      throw new UserError(
        `GitHub gave the App no token (${getErrorMessage(error)}). Give it the repository permission "Administration: read and write", and accept that in its installation.`,
      );
    });
  return data.token;
}
