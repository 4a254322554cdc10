import type { Command } from "commander";
import { repositorySchema } from "../../commands/init/callers.ts";
import { type UpdateOptions, updateWorkflows } from "../../commands/init/update-workflows.ts";
import { findRoot } from "../../git/repository.ts";
import { UserError } from "../../util/errors.ts";
import { escapeTerminalText } from "../../util/escape.ts";
import { createFlagParser } from "../measuring.ts";

export function registerCommand(program: Command): void {
  program
    .command("update-workflows")
    .description("update the GitHub workflows, and generate the jobs that use EC2 or self-hosted runners")
    .option("--from <owner/name>", "the repository that holds Noisegate", createFlagParser(repositorySchema))
    .option("--check", "write nothing, and fail if a file is out of date")
    .option("--force", "replace a generated file that has been edited")
    .action(async (options: UpdateOptions) => {
      const { changedPaths, steps } = await updateWorkflows(await findRoot(process.cwd()), options);
      const problems = [...steps];
      for (const path of changedPaths) {
        if (options.check) problems.push(`${path} is out of date. Run noisegate update-workflows.`);
        else console.log(escapeTerminalText(`Wrote ${path}`));
      }
      if (problems.length > 0) throw new UserError(problems.join("\n"));
      console.log(changedPaths.length > 0 ? "Commit these files." : "The workflows are up to date.");
    });
}
