import { basename, dirname, join, normalize } from "node:path";
import { createBuildArguments, parseBenchTargets } from "../../../experiment/harnesses/cargo.ts";
import { formatShellCommand } from "../../../util/escape.ts";
import type { ProjectKind, Proposal } from "../kind.ts";
import { combineProposals, proposeProgram } from "../program.ts";
import type { ProjectDirectory } from "../project-directory.ts";

const HARNESS_PATTERNS = { criterion: /\bcriterion_main!|\bCriterion\b/, divan: /\b[dD]ivan\b/ };
type CargoHarness = keyof typeof HARNESS_PATTERNS;
const HARNESS_NAMES = Object.keys(HARNESS_PATTERNS) as CargoHarness[];

interface Target {
  readonly name: string;
  /** The crate's directory in the project. */
  readonly crate: string;
  readonly features: readonly string[];
  readonly source: string;
  /** Undefined if no harness supports it. */
  readonly harness: CargoHarness | undefined;
}

export const rust: ProjectKind = {
  title: "Rust",
  manifests: ["Cargo.toml"],
  advice: "add a Criterion or Divan benchmark under benches/",
  async propose(project) {
    const manifests = project.files.filter((file) => basename(file) === "Cargo.toml");
    const targets = (await Promise.all(manifests.map((file) => findTargets(project, file)))).flat();
    const harnessTasks = HARNESS_NAMES.flatMap((harness) => {
      const crates = new Set(
        targets.filter((target) => target.harness === harness).map(({ crate }) => crate),
      );
      const packages = [...crates].map((crate) => (crate === "." ? crate : `./${crate}`));
      return packages.length > 0 ? [{ name: harness, definition: { harness, packages } }] : [];
    });
    const others = targets.filter(({ harness }) => harness === undefined).map(proposeCommand);
    return combineProposals(
      [...createHarnessBuild(targets), ...others.flatMap(({ build }) => build)],
      [{ tasks: harnessTasks }, ...others],
    );
  },
};

/** The harness would run these commands itself. In `build`, their results are cached and can be artifacts. */
function createHarnessBuild(targets: readonly Target[]): string[] {
  const crates = Map.groupBy(
    targets.filter(({ harness }) => harness !== undefined),
    ({ crate }) => crate,
  );
  return [...crates].flatMap(([crate, group]) =>
    createBuildArguments(group.map(({ name, features }) => ({ name, "required-features": [...features] })))
      .map(formatShellCommand)
      .map((cargo) => (crate === "." ? cargo : `(cd ${formatShellCommand([`./${crate}`])}; ${cargo})`)),
  );
}

async function findTargets(project: ProjectDirectory, manifest: string): Promise<Target[]> {
  const crate = dirname(manifest);
  const declared = await project.parse(manifest, parseBenchTargets);
  const benches = `${join(crate, "benches")}/`;
  const discovered = project.files.flatMap((file) => {
    const name =
      file.startsWith(benches) && /^([^/]+?)(?:\/main)?\.rs$/.exec(file.slice(benches.length))?.[1];
    return name ? [{ name, file, features: [], hasOwnMain: false }] : [];
  });
  const targets = declared.map(({ name, path, harness, "required-features": features }) => ({
    name,
    features,
    file: path ? normalize(join(crate, path)) : (discovered.find((one) => one.name === name)?.file ?? ""),
    hasOwnMain: !harness,
  }));
  const undeclared = discovered.filter(({ file }) => !targets.some((target) => target.file === file));
  return Promise.all(
    [...targets, ...undeclared].map(async ({ name, features, file, hasOwnMain }) => {
      const source = await project.read(file);
      const harness = HARNESS_NAMES.find((one) => hasOwnMain && HARNESS_PATTERNS[one].test(source));
      return { name, crate, features, source, harness };
    }),
  );
}

function proposeCommand({ name, crate, features, source }: Target): Proposal {
  const cargo = formatShellCommand([
    ...["cargo", "bench", "--bench", name],
    ...(crate === "." ? [] : ["--manifest-path", join(crate, "Cargo.toml")]),
    ...(features.length > 0 ? ["--features", features.join(",")] : []),
    // A target directory from the environment would be shared by both sides.
    ...["--target-dir", "target"],
  ]);
  const createProposal = (command: string): Proposal => ({
    build: [`${command} --no-run`],
    tasks: [{ name, definition: { run: `${command} 2>&1`, format: "cargo-bench" } }],
  });
  if (source.includes("benchmark_main!")) return createProposal(cargo);
  // RUSTC_BOOTSTRAP lets a stable compiler accept #[bench]. Changing it rebuilds some crates, so it gets a
  // separate target directory.
  if (source.includes("#[bench]")) return createProposal(`RUSTC_BOOTSTRAP=1 ${cargo}/unstable`);
  if (!/\bfn main\b|main!/.test(source)) return { build: [], tasks: [] };
  const proposal = proposeProgram(name, cargo, source);
  return { ...proposal, build: proposal.tasks.map(() => `${cargo} --no-run`) };
}
