import { basename } from "node:path";
import { hasCodeExtension } from "../isolation/file-contents.ts";

/** How a program can come to depend on a file that its trace does not show. */
export type FileKind = "document" | "compiled-source" | "code" | "data";

export const MARKUP_EXTENSION = /\.(md|mdx|markdown|rst|adoc)$/i;
const DOCUMENT_NAME =
  /^((README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(S|LOG)|CONTRIBUTING|CODEOWNERS)(-\w+)?(\.txt)?|\.git(ignore)?|\.editorconfig|mkdocs\.yml)$/;
const DOCUMENTATION_DIRECTORY = /^(docs?|documentation|\.github)$/;
const COMPILED_SOURCE_EXTENSION = /\.([ch](c|h|pp|xx)?|go|rs|zig|swift|java|kt|scala|S)$/;
const FIXTURE_DIRECTORY = /(^|\/)(test_?data|fixtures?|corpus|data|inputs?)\//;
const MANIFEST_NAME = /^(package\.json|pyproject\.toml|setup\.cfg|Cargo\.toml|go\.mod|pom\.xml)$/;
const DEPENDENCY_ROOT = /^(.*?\/)??(node_modules|(site|dist)-packages)(?=\/|$)/;
/** Python's site module reads these from `site-packages`, and they lead back to the project. */
const EDITABLE_INSTALL = /\.pth$|\/__editable__[^/]*$/;
const INTERMEDIATE_PATH =
  /\.(o|a|d|lo|gch|pch|dwo|rlib|rmeta|tsbuildinfo|(dist|egg)-info)$|(^|\/)(\.fingerprint|[\da-f]{16}\/fingerprint|incremental|CMakeFiles|\.ninja_(log|deps)|config\.log|\.rustc_info\.json|node_modules\/\.(modules\.yaml|pnpm-workspace-state[^/]*))$/;

export function classifyFile(relativePath: string, isExecutable: boolean): FileKind {
  if (isExecutable || hasCodeExtension(relativePath) || relativePath.endsWith(".pyc")) return "code";
  if (FIXTURE_DIRECTORY.test(relativePath)) return "data";
  if (MARKUP_EXTENSION.test(relativePath) || DOCUMENT_NAME.test(basename(relativePath))) return "document";
  return COMPILED_SOURCE_EXTENSION.test(relativePath) ? "compiled-source" : "data";
}

export function isDocumentationDirectory(relativePath: string): boolean {
  return DOCUMENTATION_DIRECTORY.test(basename(relativePath));
}

export function isManifest(path: string): boolean {
  return MANIFEST_NAME.test(basename(path));
}

/** Returns the outermost `node_modules` or `site-packages` directory that is or contains `relativePath`. */
export function findDependencyRoot(relativePath: string): string | undefined {
  return DEPENDENCY_ROOT.exec(relativePath)?.[0];
}

/** Excludes third-party dependencies, and pytest's cache, which names every test that has run. */
export function isProjectFile(relativePath: string): boolean {
  if (relativePath.includes(".pytest_cache/")) return false;
  return !findDependencyRoot(relativePath) || EDITABLE_INSTALL.test(relativePath);
}

/** Whether an untracked file or directory is a build tool's own state, which seldom is reproducible. */
export function isBuildIntermediate(relativePath: string): boolean {
  return INTERMEDIATE_PATH.test(relativePath);
}
