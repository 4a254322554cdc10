import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { sampleFiles } from "../commands/init/samples.ts";
import { createEvergreen, PLUGIN, readYaml } from "../support/evergreen/evergreen.ts";
import { createVersion } from "../support/evergreen/version.ts";
import { ROOT } from "../support/paths.ts";
import { createRepository, GIT_IDENTITY, SCRIPTED } from "../support/repository.ts";

const directory = mkdtempSync(join(tmpdir(), "noisegate-package-"));
const source = join(directory, "source");
const EXAMPLES = [...readFileSync(join(ROOT, "docs/library.md"), "utf8").matchAll(/```ts\n(.*?)```/gs)].map(
  ([, code]) => code,
);

/**
 * Omits the variables that `npm run` adds, which would leak this checkout's programs and settings into the
 * install.
 */
const ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(CI|npm_(package|lifecycle|config_local))/.test(name)),
  ),
  ...GIT_IDENTITY,
  PATH: process.env.PATH.split(":")
    .filter((path) => !path.includes("node_modules"))
    .join(":"),
  CDK_DISABLE_CLI_TELEMETRY: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

async function tryCommand(cwd, [command, ...args], env = {}) {
  const {
    code = 0,
    stdout,
    stderr,
  } = await promisify(execFile)(command, args, { cwd, env: { ...ENV, ...env } }).catch((error) => error);
  return { code, stdout, said: stdout + stderr };
}

async function runCommand(...parameters: Parameters<typeof tryCommand>) {
  const { code, stdout, said } = await tryCommand(...parameters);
  expect(code, said).toBe(0);
  return stdout;
}

// Packing rebuilds dist, which other tests are using, so it happens in a copy of the work tree.
beforeAll(async () => {
  const listed = await runCommand(ROOT, [
    "git",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  ]);
  for (const file of listed.split("\0").filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(source, file));
  await runCommand(source, ["bash", "-c", "git init -q && git add -A && git commit -qm Noisegate"]);
});
afterAll(() => rmSync(directory, { recursive: true, force: true }));

async function packTarball() {
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  await runCommand(source, ["npm", "pack", "--pack-destination", directory]);
  return join(directory, `noisegate-${manifest.version}.tgz`);
}

describe.each([
  ["npm pack", packTarball],
  ["a git URL", () => `git+file://${source}`],
])("installed from %s", (origin, locate) => {
  const user = join(directory, origin);
  const noisegate = join(user, "node_modules/.bin/noisegate");

  beforeAll(async () => {
    mkdirSync(user);
    writeFileSync(join(user, "package.json"), '{ "type": "module" }');
    await runCommand(user, ["npm", "install", await locate()]);
    expect(readdirSync(join(user, "node_modules")).filter((name) => !name.startsWith("."))).toEqual([
      "noisegate",
      "zod",
    ]);
    // The versions that the lock file has, with no second download of the CDK.
    for (const name of ["aws-cdk-lib", "constructs", "@types"])
      symlinkSync(join(ROOT, "node_modules", name), join(user, "node_modules", name));
    for (const [index, code] of EXAMPLES.entries()) writeFileSync(join(user, `example${index}.ts`), code);
    writeFileSync(
      join(user, "wrong.ts"),
      `${EXAMPLES[0]}\n// @ts-expect-error\nresult.verdict === "green";\n`,
    );
    const strictly = ["--strict", "--module", "nodenext", "--types", "node", "--skipLibCheck", "false"];
    await runCommand(user, [
      join(ROOT, "node_modules/.bin/tsc"),
      ...strictly,
      "example0.ts",
      "example1.ts",
      "wrong.ts",
    ]);
  });

  test.each([
    ["go", "total.go"],
    ["npm", "total.js"],
  ])("init and run catch a slow patch in a %s project", async (kind, file) => {
    const files = sampleFiles(kind);
    const { root, env, write } = createRepository(files);
    expect(await runCommand(root, [noisegate, "init", "--no-try"])).toContain(
      "Wrote .github/workflows/noisegate.yml",
    );
    write({ [file]: files[file].replace("20000", "400000") });
    const { code, said } = await tryCommand(root, [noisegate, "run"], env);
    expect(code, said).toBe(1);
    expect(said).toContain("Regression");
  });

  test("the docs' examples, which type-check, give a verdict and synthesize the stack", async () => {
    const { root, env, write } = createRepository({
      "noisegate.yml": { tasks: { load: SCRIPTED } },
      cost: "100",
    });
    write({ cost: "150" });
    const { code, said } = await tryCommand(root, ["node", join(user, "example0.js")], env);
    expect(code, said).toBe(1);
    expect(said).toContain("load: cost changed by 0.5");

    await runCommand(user, ["node", "example1.js"], { CDK_OUTDIR: "out" });
    const { Resources } = JSON.parse(readFileSync(join(user, "out/Noisegate.template.json"), "utf8"));
    expect(Object.values(Resources).map(({ Type }) => Type)).toEqual(
      expect.arrayContaining(["AWS::EC2::LaunchTemplate", "AWS::Lambda::Function"]),
    );
  });
});

test("the Evergreen project that the one-file CLI writes runs as it is", async () => {
  const files = { "noisegate.yml": { tasks: { load: SCRIPTED } }, cost: "100" };
  const { root, git } = createRepository(files);
  await runCommand(root, ["node", join(PLUGIN, "noisegate.mjs"), "init", "--ci", "evergreen"]);
  const written = git("ls-files", "--others")
    .split("\n")
    .map((file) => [file, readFileSync(join(root, file), "utf8")]);
  const project = readYaml(join(root, ".evergreen/config.yml"));
  const version = createVersion("patch", { ...files, ...Object.fromEntries(written) }, { cost: "101" });
  const options = {
    functions: join(root, project.include[0].filename),
    expansions: { noisegate_plugin: "" },
  };
  const { noisegate: task } = await createEvergreen(project, version, options).run();
  expect(task.status, task.log).toBe("success");
});
