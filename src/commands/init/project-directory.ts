import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { ignoreNotFound, runGit, splitRecords } from "../../git/git.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { readTextFile } from "../../util/text-files.ts";

/** Matches vendored code, test fixtures and examples. */
const FOREIGN =
  /(^|\/)(vendor|third[_-]?party|external|node_modules|site-packages|testdata|fixtures|examples?)\//;

/**
 * The files in one directory of a work tree that a side would have: tracked, or untracked and not ignored.
 */
export class ProjectDirectory {
  private readonly root: string;
  /** Relative to the repository's root, which is ".". */
  readonly path: string;
  /** Relative to this directory. */
  readonly files: readonly string[];

  private constructor(root: string, path: string, files: readonly string[]) {
    this.root = root;
    this.path = path;
    this.files = files;
  }

  static async open(root: string): Promise<ProjectDirectory> {
    const listed = await runGit(["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
      cwd: root,
    });
    return new ProjectDirectory(
      root,
      ".",
      [...new Set(splitRecords(listed))].filter((file) => !FOREIGN.test(file)).sort(),
    );
  }

  /** Returns the directories that contain a file with one of `names`, shallowest first. */
  findDirectoriesContaining(names: readonly string[]): ProjectDirectory[] {
    const manifests = this.files.filter((file) => names.includes(basename(file)) && this.has(file));
    return [...new Set(manifests.map(dirname))]
      .sort((a, b) => a.length - b.length)
      .map((path) => {
        const prefix = path === "." ? "" : `${path}/`;
        const files = this.files.filter((file) => file.startsWith(prefix));
        return new ProjectDirectory(
          this.root,
          join(this.path, path),
          files.map((file) => file.slice(prefix.length)),
        );
      });
  }

  /** Returns this directory without the files of the `others` that it contains. */
  excludeDirectories(others: readonly ProjectDirectory[]): ProjectDirectory {
    const prefixes = others
      .filter((other) => this.contains(other))
      .map(({ path }) => `${relative(this.path, path)}/`);
    const files = this.files.filter((file) => !prefixes.some((prefix) => file.startsWith(prefix)));
    return new ProjectDirectory(this.root, this.path, files);
  }

  /** The `directory` and `files` keys of a harness task for this directory's `files`. */
  getHarnessPaths(files: readonly string[] = []): { directory?: string; files?: string[] } {
    return {
      ...(this.path !== "." && { directory: this.path }),
      ...(files.length > 0 && { files: files.map((file) => join(this.path, file)) }),
    };
  }

  contains(other: ProjectDirectory): boolean {
    return other.path !== this.path && (this.path === "." || other.path.startsWith(`${this.path}/`));
  }

  has(file: string): boolean {
    return this.files.includes(file) && existsSync(join(this.root, this.path, file));
  }

  /** Returns an empty string for a missing file. */
  async read(file: string): Promise<string> {
    return this.has(file) ? readTextFile(join(this.root, this.path, file)) : "";
  }

  async parse<Value>(file: string, parser: (text: string) => Value): Promise<Value> {
    const text = await this.read(file);
    try {
      return parser(text);
    } catch (error) {
      throw new UserError(`Cannot read ${join(this.path, file)}: ${getErrorMessage(error)}`);
    }
  }

  /** Returns the files of `pathspec` with a line that matches the extended regular expression `pattern`. */
  async search(pattern: string, pathspec: string): Promise<string[]> {
    const args = ["grep", "--untracked", "-z", "-l", "-E", "-e", pattern, "--", pathspec];
    const found = await ignoreNotFound(runGit(args, { cwd: join(this.root, this.path) }));
    const files = new Set(this.files);
    return splitRecords(found ?? "").filter((file) => files.has(file));
  }
}
