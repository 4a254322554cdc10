import { basename, join } from "node:path";
import { formatChangeDirectory } from "../../util/escape.ts";
import type { Proposal, ProposedTask } from "./kind.ts";

/** Makes the commands and paths of a proposal for `directory` relative to the directory that it is named from. */
export function rebaseProposal(proposal: Proposal, directory: string): Proposal {
  if (directory === ".") return proposal;
  const enter = formatChangeDirectory(directory);
  const rebaseTask = ({ name, definition, comment }: ProposedTask): ProposedTask => {
    const { run, output, programs, packages, classpath } = definition;
    const rebasePath = (value: unknown): string | string[] | undefined => {
      const rebase = (path: unknown): string => `./${join(directory, String(path))}`;
      if (Array.isArray(value)) return value.map(rebase);
      return value ? rebase(value) : undefined;
    };
    const paths = {
      output: rebasePath(output),
      programs: rebasePath(programs),
      packages: rebasePath(packages),
      classpath: rebasePath(classpath),
    };
    return {
      name: `${basename(directory)}-${name}`,
      definition: { ...definition, run: run && `${enter}; ${run}`, ...paths },
      comment,
    };
  };
  return {
    ...proposal,
    build: proposal.build.map((command) => `(${enter}; ${command})`),
    tasks: proposal.tasks.map(rebaseTask),
  };
}
