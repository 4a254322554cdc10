import { RequestError } from "octokit";
import type { Architecture } from "../config/ec2-constants.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { type GitHub, isForbidden } from "./client.ts";

export interface RunnerProgram {
  readonly url: string;
  readonly sha256: string;
  /** A short-lived token that Enterprise Server issues for this download. */
  readonly downloadToken?: string;
}

/** A repository's own runners are all in its first group. */
const REPOSITORY_GROUP = 1;

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof RequestError && error.status === status;
}

/** A repository's self-hosted runners. */
export class Runners {
  /** Called for each use, so that it can renew a token. */
  private readonly connect: () => Promise<GitHub>;

  constructor(connect: () => Promise<GitHub>) {
    this.connect = connect;
  }

  /** The current runner downloads for Linux. GitHub assigns no jobs to an outdated runner. */
  async listPrograms(): Promise<Record<Architecture, RunnerProgram>> {
    const { octokit, repository } = await this.connect();
    const { data } = await octokit.rest.actions
      .listRunnerApplicationsForRepo(repository)
      .catch(throwPermissionError);
    const findProgram = (architecture: string): RunnerProgram => {
      const found = data.find((one) => one.os === "linux" && one.architecture === architecture);
      if (!found?.sha256_checksum)
        throw new Error(`GitHub lists no runner with a checksum for ${architecture}`);
      return {
        url: found.download_url,
        sha256: found.sha256_checksum,
        downloadToken: found.temp_download_token,
      };
    };
    return { x86_64: findProgram("x64"), arm64: findProgram("arm64") };
  }

  /** Registers a runner for one job. `name` is its only label, so that no other job is assigned to it. */
  async register(name: string): Promise<{ id: number; jitConfig: string }> {
    const { octokit, repository } = await this.connect();
    const generateJitConfig = () =>
      octokit.rest.actions.generateRunnerJitconfigForRepo({
        ...repository,
        name,
        labels: [name],
        runner_group_id: REPOSITORY_GROUP,
      });
    const { data } = await generateJitConfig().catch(async (error) => {
      if (!hasStatus(error, 409)) return throwPermissionError(error);
      // The name is unique to this run, so an earlier request succeeded and its response was lost.
      await this.removeWhere((found) => found === name);
      return generateJitConfig();
    });
    return { id: data.runner.id, jitConfig: data.encoded_jit_config };
  }

  async isOnline(id: number): Promise<boolean> {
    const { octokit, repository } = await this.connect();
    return octokit.rest.actions.getSelfHostedRunnerForRepo({ ...repository, runner_id: id }).then(
      ({ data }) => data.status === "online",
      (error) => (hasStatus(error, 404) ? false : Promise.reject(error)),
    );
  }

  /** Returns the names of those that GitHub keeps because it still counts them as running a job. */
  removeAll(prefix: string): Promise<string[]> {
    return this.removeWhere((name) => name.startsWith(prefix));
  }

  private async removeWhere(isSelected: (name: string) => boolean): Promise<string[]> {
    const { octokit, repository } = await this.connect();
    const { actions } = octokit.rest;
    const all = await octokit
      .paginate(actions.listSelfHostedRunnersForRepo, { ...repository, per_page: 100 })
      .catch(throwPermissionError);
    const busy: string[] = [];
    for (const { id, name } of all.filter((runner) => isSelected(runner.name))) {
      await actions.deleteSelfHostedRunnerFromRepo({ ...repository, runner_id: id }).catch((error) => {
        if (hasStatus(error, 422)) busy.push(name);
        else if (!hasStatus(error, 404)) throwPermissionError(error);
      });
    }
    return busy;
  }
}

function throwPermissionError(error: unknown): never {
  if (!isForbidden(error) && !hasStatus(error, 401)) throw error;
  throw new UserError(
    `GitHub refused to manage this repository's runners (${getErrorMessage(error)}). The App or token needs the permission "Administration: read and write", which the workflow's own token cannot have. The organization must also let repositories have runners of their own.`,
  );
}
