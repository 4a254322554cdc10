import { join, resolve } from "node:path";
import { isInsideDirectory } from "../util/paths.ts";

/** Holds what a side's build would otherwise install for the whole machine. Relative to the checkout. */
export const PRIVATE_ROOT = ".noisegate-side";

/** A tool whose output directory is shared between checkouts unless a setting says otherwise. */
export type Tool = "cargo-target" | "cargo-install" | "go-install" | "npm-global" | "maven-install";

export interface PrivateDirectory {
  /** Where the tool would write by default. Undefined if only the tool knows. */
  readonly sharedPath: string | undefined;
  readonly privatePath: string;
  /** The variables that make the tool use `privatePath`. */
  readonly variables: Readonly<Record<string, string>>;
  /** Whether the tool installs programs in the `bin` directory under `PRIVATE_ROOT`. */
  readonly installsPrograms?: boolean;
}

const CARGO_DIRECTORY_VARIABLES = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
const MAVEN_OPTION = "-Daether.enhancedLocalRepository";

/** Returns the directories in `checkout` that replace shared ones. Downloaded dependencies stay shared. */
export function getPrivateDirectories(
  checkout: string,
  tools: readonly Tool[],
  env: NodeJS.ProcessEnv,
): PrivateDirectory[] {
  const root = join(checkout, PRIVATE_ROOT);
  const bin = join(root, "bin");
  const target = join(checkout, "target");
  const repository = join(root, "maven");
  const getHomePath = (path: string): string | undefined => env.HOME && join(env.HOME, path);
  const cargoRoot = env.CARGO_INSTALL_ROOT ?? env.CARGO_HOME ?? getHomePath(".cargo");
  const goPath = env.GOPATH?.split(":")[0] || getHomePath("go");
  const byTool: Record<Tool, PrivateDirectory> = {
    "cargo-target": {
      sharedPath: undefined,
      privatePath: target,
      variables: env.CARGO_TARGET_DIR ? {} : { CARGO_TARGET_DIR: target },
    },
    "cargo-install": {
      sharedPath: cargoRoot && join(cargoRoot, "bin"),
      privatePath: bin,
      variables: { CARGO_INSTALL_ROOT: root },
      installsPrograms: true,
    },
    "go-install": {
      sharedPath: env.GOBIN || (goPath && join(goPath, "bin")),
      privatePath: bin,
      variables: { GOBIN: bin },
      installsPrograms: true,
    },
    "npm-global": {
      sharedPath: undefined,
      privatePath: root,
      variables: { npm_config_prefix: root, ...(env.NPM_CONFIG_PREFIX && { NPM_CONFIG_PREFIX: root }) },
      installsPrograms: true,
    },
    // A split local repository keeps installed artifacts apart. `remotePrefix=.` leaves downloads where they were.
    "maven-install": {
      sharedPath: getHomePath(".m2/repository"),
      privatePath: repository,
      variables: {
        MAVEN_OPTS: [
          env.MAVEN_OPTS ?? [],
          ["split=true", "remotePrefix=.", `localPrefix=${repository}`].map(
            (key) => `${MAVEN_OPTION}.${key}`,
          ),
        ]
          .flat()
          .join(" "),
      },
    },
  };
  const cargoDirectories = CARGO_DIRECTORY_VARIABLES.flatMap((name) => {
    const sharedPath = resolve(checkout, env[name] ?? "");
    return isInsideDirectory(checkout, sharedPath)
      ? []
      : { sharedPath, privatePath: target, variables: { [name]: target } };
  });
  return [...cargoDirectories, ...tools.map((tool) => byTool[tool])];
}
