import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { expect } from "vitest";
import { parse } from "yaml";
import { TOKEN } from "../github/server.ts";
import { expectShape } from "./shapes.ts";

export const AWS_SECRET = "secretOfTheAssumedRole";

/** A command failure, which ends the task. */
export class CommandFailure extends Error {}

const readJson = (task, path) => JSON.parse(readFileSync(resolve(task.workdir, path), "utf8"));

function writeTaskFile(task, path, content) {
  mkdirSync(dirname(resolve(task.workdir, path)), { recursive: true });
  writeFileSync(resolve(task.workdir, path), content);
}

function getObjectKey({ bucket, role_arn, remote_file, region = "us-east-1" }) {
  if (region !== "us-east-1") throw new CommandFailure(`the bucket is not in the region ${region}`);
  if (!bucket || !role_arn) throw new CommandFailure("S3 needs a bucket and credentials");
  return `${bucket}/${remote_file}`;
}

/** A fake implementation of each agent command, which receives the expanded parameters. */
export const COMMANDS = {
  "git.get_project": ({ directory }, task, { version }) => version.getProject(join(task.workdir, directory)),

  async "subprocess.exec"({ binary, args, env, include_expansions_in_env = [] }, task, { hostEnv }) {
    const included = include_expansions_in_env.map((name) => [name, task.expansions[name]]);
    const defaults = { CI: "true", TMPDIR: join(task.workdir, "tmp") };
    const child = spawn(binary, args.filter(Boolean), {
      cwd: task.workdir,
      env: { ...process.env, ...hostEnv, ...defaults, ...env, ...Object.fromEntries(included) },
      stdio: ["ignore", "pipe", "pipe"],
    });
    task.log += `${binary} ${args.join(" ")}\n`;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        task.log += text;
      });
    }
    const [code] = await once(child, "close");
    if (code !== 0) throw new CommandFailure(`exit code ${code}`);
  },

  "expansions.update"({ updates = [], file }, task) {
    for (const { key, value } of updates) task.expansions[key] = value;
    if (file) Object.assign(task.expansions, parse(readFileSync(join(task.workdir, file), "utf8")));
  },

  "attach.results"({ file_location }, task) {
    const { results } = readJson(task, file_location);
    expect(results.length).toBeGreaterThan(0);
    for (const result of results) {
      expectShape(result, "testResult");
      expect(["pass", "fail", "silentfail", "skip"]).toContain(result.status);
    }
    task.tests.push(...results);
  },

  "generate.tasks"({ files }, task, evergreen) {
    for (const file of files) evergreen.generate(readJson(task, file));
  },

  "s3.put"(params, task, { s3 }) {
    const path = join(task.workdir, params.local_file);
    if (!existsSync(path)) {
      if (params.optional === "true") return;
      throw new CommandFailure(`${path} does not exist`);
    }
    if (params.skip_existing === "true" && s3.has(getObjectKey(params))) return;
    s3.set(getObjectKey(params), readFileSync(path));
    task.files[params.display_name] = s3.get(getObjectKey(params));
  },

  "s3.get"(params, task, { s3 }) {
    if (s3.has(getObjectKey(params))) writeTaskFile(task, params.local_file, s3.get(getObjectKey(params)));
    else if (params.optional !== "true") throw new CommandFailure(`${params.remote_file} does not exist`);
  },

  "archive.targz_pack"({ target, source_dir, include }, { workdir }) {
    const names = include.map((pattern) => pattern.replace("/**", ""));
    // Evergreen deletes an archive that has no files.
    if (globSync(include, { cwd: join(workdir, source_dir) }).length === 0) {
      rmSync(join(workdir, target), { force: true });
      return;
    }
    const args = ["--ignore-failed-read", "-czf", target, "-C", source_dir, ...names];
    execFileSync("tar", args, { cwd: workdir, stdio: "pipe" });
  },

  "github.generate_token"({ expansion_name }, task) {
    task.expansions[expansion_name] = TOKEN;
  },

  "ec2.assume_role"({ role_arn }, task) {
    if (!role_arn) throw new CommandFailure("must specify role ARN");
    const credentials = {
      AWS_ACCESS_KEY_ID: "ASIAX",
      AWS_SECRET_ACCESS_KEY: AWS_SECRET,
      AWS_SESSION_TOKEN: "t",
    };
    Object.assign(task.expansions, credentials);
  },

  async "host.create"(params, task, { createHosts }) {
    // The agent opens this one path from its own directory, not the task's.
    const userData = readFileSync(resolve("/", params.userdata_file), "utf8");
    task.hosts = await createHosts({ ...params, userData });
  },

  "host.list"({ path, num_hosts }, task) {
    expect(task.hosts).toHaveLength(Number(num_hosts));
    for (const host of task.hosts) expectShape(host, "listedHost");
    writeTaskFile(task, path, JSON.stringify(task.hosts));
  },
};
