import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { createRepository } from "../support/repository.ts";

test("a really slow commit among 64 is found by timing, past commits that do not build", async () => {
  const config = {
    threshold: "100%",
    build: "test ! -e broken",
    tasks: { work: { run: "sh work.sh" } },
  };
  const repository = createRepository({ "noisegate.yml": config, "work.sh": "sleep 0.02" });
  const good = repository.git("rev-parse", "HEAD");
  const commits = Array.from({ length: 64 }, (_, index) => {
    if (index === 34) repository.git("rm", "--quiet", "broken");
    const files = {
      notes: `${index}`,
      ...(index === 30 && { broken: "" }),
      ...(index === 41 && { "work.sh": "sleep 0.15" }),
    };
    return repository.commit(files, `Commit ${index}`);
  });
  const { code, stdout } = await runCli(["bisect", good, "--json", "-"], {
    cwd: repository.root,
    env: repository.env,
  });
  const { outcome, suspects, steps } = JSON.parse(stdout);
  expect({ code, outcome, suspects }).toEqual({ code: 1, outcome: "commit", suspects: [commits[41]] });
  expect(steps[0]).toEqual({ commit: commits[31], verdict: "broken" });
  expect(repository.git("status", "--porcelain", "--branch")).toBe("## main");
});
