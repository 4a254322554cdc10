import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, type Locator } from "playwright-core";

// Gates the demo's slow patch, prints the README's comment, and saves two parts of its HTML report as the docs' pictures.

const directory = mkdtempSync(join(tmpdir(), "noisegate-picture-"));
const [shop, html] = [join(directory, "shop"), join(directory, "report.html")];
const identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false"];
const runGit = (...args: string[]): unknown => execFileSync("git", [...identity, ...args], { cwd: shop });

try {
  cpSync("examples/demo/project", shop, { recursive: true });
  runGit("init", "--quiet", "--initial-branch=main");
  runGit("add", "--all");
  runGit("commit", "--quiet", "--message", "Price baskets over HTTP");
  runGit("apply", resolve("examples/demo/patches/drop-the-index.patch"));
  const env = { ...process.env, NOISEGATE_CACHE: join(directory, "cache") };
  const args = [
    resolve("dist/cli.js"),
    "run",
    "--base",
    "main",
    "--html",
    html,
    "--markdown",
    "-",
    "--budget",
    "5m",
  ];
  const { status } = spawnSync(process.execPath, args, { cwd: shop, env, stdio: "inherit" });
  if (status !== 1) throw new Error("The run found no regression. Try again on a quieter machine.");

  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1120, height: 900 }, offline: true });
  await page.goto(pathToFileURL(html).href);
  await page.locator("canvas").first().waitFor();
  // The frames' widths are animated.
  await page.waitForTimeout(2000);
  const savePicture = async (name: string, first: Locator, last: Locator): Promise<void> => {
    const [top, bottom] = [await first.boundingBox(), await last.boundingBox()];
    if (!top || !bottom) throw new Error(`The report has no section for ${name}.png.`);
    const clip = { x: 0, y: top.y - 8, width: 1120, height: bottom.y + bottom.height - top.y + 16 };
    await page.screenshot({ path: `docs/images/${name}.png`, fullPage: true, clip });
  };
  const profile = page.locator("section:has(.flame-graph)").first();
  await savePicture("flame-graph", profile, profile);
  await savePicture("report", page.getByText("Change from the base"), page.locator(".metric").first());
  await browser.close();
} finally {
  rmSync(directory, { recursive: true, force: true });
}
