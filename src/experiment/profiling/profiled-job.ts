import { join } from "node:path";
import { executeInNewScope } from "../trial/command.ts";
import type { ProfiledJob } from "./profiler.ts";

const TOOL_TIMEOUT_SECONDS = 120;

/** Empties `fields.directory`, and returns the job with the methods that access it on its host. */
export async function openProfiledJob(
  fields: Omit<ProfiledJob, "run" | "listFiles" | "readFile" | "writeFile">,
  signal: AbortSignal | undefined,
): Promise<ProfiledJob> {
  const { host, directory } = fields;
  const { agent } = host;
  await agent.resetDirectory(directory);
  const readFile = async (path: string): Promise<Buffer> =>
    Buffer.from(await agent.readBase64(path), "base64");
  return {
    ...fields,
    async run(command) {
      const [log, stdout] = [`${directory}.log`, `${directory}.out`];
      const spec = { command, cwd: directory, env: {}, scope: directory, log, stdout, keepsOutput: true };
      await executeInNewScope({ title: "The profiler's tool", host, spec }, TOOL_TIMEOUT_SECONDS, signal);
      return String(await readFile(stdout));
    },
    listFiles: () => agent.listDirectory(directory),
    readFile: (name) => readFile(join(directory, name)),
    writeFile: (name, content) => agent.writeText(join(directory, name), content),
  };
}
