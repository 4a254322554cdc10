// A JFR frame names a class but no file. The file's path need not follow from the name: it may hold several top-level
// classes, and Kotlin and Scala allow any directory.
import { basename } from "node:path";
import { formatShellCommand } from "../../../util/escape.ts";

const SOURCE_FILES = ["*.java", "*.kt", "*.scala", "*.groovy"];
/** The benchmark classes that JMH generates are not the project's source. */
const EXCLUDED_DIRECTORIES = [".git", "node_modules", "jmh_generated"];
/** A package clause or an unindented type declaration, up to the end of its name. */
const DECLARATION =
  "^(package +[[:alnum:]_.]+|([@[:alpha:]-]+ +)*(class|@?interface|enum|record|object|trait) +\\w+)";

/** Returns the command that prints `PATH\0DECLARATION` lines for the source files under `checkout`. */
export function createIndexCommand(checkout: string): string {
  const filters = [
    ...SOURCE_FILES.map((pattern) => `--include=${pattern}`),
    ...EXCLUDED_DIRECTORIES.map((name) => `--exclude-dir=${name}`),
  ];
  // grep fails if nothing matches or a file is unreadable, and frames then have no file.
  return `${formatShellCommand(["grep", "-rsoEZ", ...filters, DECLARATION, checkout])} || true`;
}

/** Maps each top-level class, such as `com/acme/Store`, to its file. */
export function parseSourceIndex(output: string): Map<string, string> {
  const files = new Map<string, string>();
  const matches = output.matchAll(/^(.+)\0(\S+).* (\S+)$/gm);
  for (const [file, declarations] of Map.groupBy(matches, ([, path = ""]) => path)) {
    const [packages, types] = [true, false].map((isPackage) =>
      declarations
        .filter(([, , keyword]) => (keyword === "package") === isPackage)
        .map(([, , , name]) => name),
    ) as [string[], string[]];
    // Kotlin compiles the top-level functions of Store.kt into the class StoreKt.
    if (file.endsWith(".kt")) types.push(`${basename(file, ".kt")}Kt`);
    for (const type of types) files.set([...packages, type].join(".").replaceAll(".", "/"), file);
  }
  return files;
}
