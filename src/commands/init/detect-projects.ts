import type { ProjectKind, Proposal } from "./kind.ts";
import { cmake } from "./kinds/cmake.ts";
import { go } from "./kinds/go.ts";
import { maven } from "./kinds/maven.ts";
import { npm } from "./kinds/npm.ts";
import { python } from "./kinds/python.ts";
import { rust } from "./kinds/rust.ts";
import type { ProjectDirectory } from "./project-directory.ts";
import { rebaseProposal } from "./rebase-proposal.ts";

export const PROJECT_KINDS: readonly ProjectKind[] = [go, rust, npm, python, maven, cmake];

export interface FoundProject extends Proposal {
  readonly kind: ProjectKind;
}

/**
 * Detects every project in `repository` without running its code. Commands and paths are relative to the
 * root.
 */
export async function detectProjects(repository: ProjectDirectory): Promise<FoundProject[]> {
  const found = PROJECT_KINDS.flatMap((kind) => {
    const directories = repository.findDirectoriesContaining(kind.manifests);
    const projects = directories.filter(
      (one) => kind.nests || !directories.some((other) => other.contains(one)),
    );
    return projects.map(async (project) => ({
      kind,
      ...rebaseProposal(await kind.propose(project), project.path),
    }));
  });
  return Promise.all(found);
}
