import { chmod, copyFile, readFile, rm } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { writeNotices } from "./notices.ts";

/**
 * Supports `import text from "./file.sh?raw"`, as Vitest does, so that scripts and assets remain separate
 * files.
 */
const rawImports: Plugin = {
  name: "raw",
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, ({ path, importer }) => ({
      path: resolve(dirname(importer), path.replace(/\?raw$/, "")),
      namespace: "raw",
    }));
    bundler.onLoad({ filter: /./, namespace: "raw" }, async ({ path }) => ({
      contents: await readFile(path),
      loader: "text",
    }));
  },
};

const common: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node24",
  outdir: "dist",
  plugins: [rawImports],
  metafile: true,
  logLevel: "warning",
};

const modules: BuildOptions = {
  ...common,
  format: "esm",
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as bundleRequire } from "node:module"; const require = bundleRequire(import.meta.url);',
  },
};

await rm("dist", { recursive: true, force: true });
// The pages' scripts and styles are built first, because the other bundles embed them as text.
const pages = await build({
  metafile: true,
  entryPoints: {
    dashboard: "src/report/html/browser/dashboard/main.ts",
    "flame-graph": "src/report/html/browser/flame-graph/main.ts",
    report: "src/report/html/browser/report/main.ts",
  },
  bundle: true,
  minify: true,
  target: "es2023",
  outdir: "dist/browser",
  // Vitest empties any .css file that is imported.
  outExtension: { ".css": ".css.txt" },
  logLevel: "warning",
});
const bundles = await Promise.all([
  // A single file with no dependencies, since it is copied to every host.
  build({
    ...common,
    entryPoints: { agent: "src/agent/main.ts" },
    outExtension: { ".js": ".cjs" },
    define: { "import.meta.url": "__filename" },
  }),
  build({
    ...modules,
    entryPoints: {
      cli: "src/cli/main.ts",
      action: "src/action/main.ts",
      index: "src/index.ts",
    },
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
  }),
  build({
    ...modules,
    entryPoints: { cdk: "cdk/index.ts", "cdk-app": "cdk/app.ts" },
    external: ["aws-cdk-lib", "constructs"],
  }),
  // Each runs alone: the tuner on an EC2 node, and the reaper in Lambda, which has the AWS SDK.
  build({
    ...common,
    entryPoints: { tuner: "src/cli/tuner.ts", reaper: "src/ec2/reaper.ts" },
    outExtension: { ".js": ".cjs" },
    external: ["@aws-sdk/*"],
  }),
]);
await writeNotices([pages, ...bundles], "dist/THIRD-PARTY-NOTICES.txt");
await chmod("dist/cli.js", 0o755);

// The Evergreen plugin is a directory to copy or include. Its CLI is one file, which embeds the bundles
// above.
await build({
  ...modules,
  entryPoints: { "evergreen/noisegate": "src/cli/main.ts" },
  outExtension: { ".js": ".mjs" },
  inject: ["src/cli/embedded-files.ts"],
  minify: true,
});
for (const name of ["functions.yml", "nightly.yml", "launch.sh"])
  await copyFile(`workflows/evergreen/${name}`, `dist/evergreen/${name}`);
await copyFile("dist/THIRD-PARTY-NOTICES.txt", "dist/evergreen/THIRD-PARTY-NOTICES.txt");
