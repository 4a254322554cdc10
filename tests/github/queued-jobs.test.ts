import { expect, onTestFinished, test, vi } from "vitest";
import { connectGitHubClient } from "../../src/github/client.ts";
import { PICKUP_TIMEOUT_MINUTES, watchQueue } from "../../src/github/queued-jobs.ts";
import { serveJobs } from "../support/github/runners.ts";
import { startGitHub, TOKEN } from "../support/github/server.ts";

const OVERDUE = Date.now() - (PICKUP_TIMEOUT_MINUTES + 1) * 60_000;

/** Each poll of the jobs returns the next of `polls`. */
async function watchLabels(labels: string[], ...polls: (() => object[])[]) {
  const server = await startGitHub({ schema: false });
  serveJobs(server, () => polls.shift()());
  const github = connectGitHubClient({ token: TOKEN, apiUrl: server.apiUrl, owner: "o", repo: "r" });
  const found = await watchQueue(github, { id: 5, attempt: 2 }, labels);
  expect(polls).toEqual([]);
  expect(server.requests[0].params).toMatchObject({ run_id: "5", attempt_number: "2" });
  return found;
}

test("only a job that is overdue is lost, and a younger one is waited for", async () => {
  const others = [
    { label: "dead", status: "queued", queued: OVERDUE },
    { label: "done", status: "completed", queued: OVERDUE },
    { label: "ubuntu-latest", status: "queued", queued: OVERDUE },
  ];
  const withSlow = (status: string) => () => [...others, { label: "slow", status }];
  expect(await watchLabels(["dead", "done", "slow"], withSlow("queued"), withSlow("in_progress"))).toEqual({
    lost: ["dead"],
    unseen: [],
  });
});

test("a job that GitHub does not list is waited for, and is never called lost", async () => {
  const listNoJobs = () => [];
  const listNoJobsAfterTimeout = () => {
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + (PICKUP_TIMEOUT_MINUTES + 1) * 60_000);
    onTestFinished(() => clock.mockRestore());
    return [];
  };
  expect(await watchLabels(["driver"], listNoJobs, listNoJobsAfterTimeout)).toEqual({
    lost: [],
    unseen: ["driver"],
  });
});
