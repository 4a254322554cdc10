import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PATCHES = [
  { name: "drop-the-index", story: "looks products up by scanning a list", verdict: "regression" },
  { name: "explain-not-found", story: "only rewords an error", verdict: "pass" },
];

const here = import.meta.dirname;
const directory = mkdtempSync(join(tmpdir(), "noisegate-demo-"));
const shop = join(directory, "shop");
const identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false"];

function runGit(...args: string[]): void {
  execFileSync("git", [...identity, ...args], { cwd: shop });
}

/** Commits `patch` on a new branch, runs the gate on it, and returns the verdict. */
function gatePatch(patch: string): string {
  runGit("switch", "--quiet", "--create", patch, "main");
  runGit("apply", join(here, "patches", `${patch}.patch`));
  runGit("commit", "--quiet", "--all", "--message", patch);
  const [json, comment] = [join(directory, `${patch}.json`), join(directory, `${patch}.md`)];
  spawnSync(
    process.execPath,
    [join(here, "../../dist/cli.js"), "run", "--json", json, "--markdown", comment],
    {
      cwd: shop,
      env: { ...process.env, NOISEGATE_CACHE: join(directory, "cache") },
      stdio: "inherit",
    },
  );
  console.log(`\n--- The pull request comment ---\n\n${readFileSync(comment, "utf8")}`);
  return JSON.parse(readFileSync(json, "utf8")).verdict;
}

try {
  cpSync(join(here, "project"), shop, { recursive: true });
  runGit("init", "--quiet", "--initial-branch=main");
  runGit("add", "--all");
  runGit("commit", "--quiet", "--message", "Price baskets over HTTP");
  const endings = PATCHES.map(({ name, story, verdict: expected }) => {
    console.log(`\n=== The patch ${name} ${story} ===\n`);
    const verdict = gatePatch(name);
    if (verdict === expected) return `${name}: ${verdict}`;
    process.exitCode = 1;
    return `${name}: ${verdict}, where ${expected} was expected`;
  });
  console.log(endings.join("\n"));
} finally {
  rmSync(directory, { recursive: true, force: true });
}
