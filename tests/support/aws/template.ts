import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../paths.ts";

export const REPOSITORY = { repository: "acme/db", repositoryId: "4242" };

/** The template that the built, ready app writes for this CDK context. */
export function synthesizeTemplate(context = {}, env = {}) {
  return synthesizeAssembly(context, env).template;
}

/** The template, and the manifest that tells the CDK command how to deploy it. */
export function synthesizeAssembly(context = {}, env = {}) {
  const directory = mkdtempSync(join(tmpdir(), "noisegate-cdk-"));
  try {
    execFileSync(process.execPath, [join(ROOT, "dist/cdk-app.js")], {
      env: {
        // The CDK's own lint takes most of a synthesis. The test that lints turns it on.
        CDK_VALIDATION: "false",
        CDK_OUTDIR: directory,
        CDK_CONTEXT_JSON: JSON.stringify({ ...REPOSITORY, ...context }),
        ...env,
      },
      stdio: "pipe",
    });
    const readAssemblyFile = (name) => readFileSync(join(directory, name), "utf8");
    return {
      template: readAssemblyFile("Noisegate.template.json"),
      manifest: JSON.parse(readAssemblyFile("manifest.json")),
    };
  } finally {
    rmSync(directory, { recursive: true });
  }
}

export const ACCOUNT = "111122223333";

/** What the CDK command passes for an account in us-east-1, once it has looked up the zones. */
export const SIX_ZONES = {
  env: { CDK_DEFAULT_ACCOUNT: ACCOUNT, CDK_DEFAULT_REGION: "us-east-1" },
  context: {
    [`availability-zones:account=${ACCOUNT}:region=us-east-1`]: [..."abcdef"].map(
      (zone) => `us-east-1${zone}`,
    ),
  },
};
