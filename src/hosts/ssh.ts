import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { removeDirectory } from "../util/directories.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { formatShellCommand } from "../util/escape.ts";
import bootstrap from "./bootstrap.sh?raw";
import { connectAgent, getAgentBundlePath, type Host } from "./host.ts";
import type { InventoryNode } from "./inventory.ts";
import {
  createConnectArguments,
  createSessionArguments,
  getConnectionFiles,
  HOST_KEY_ALIAS,
} from "./ssh-options.ts";
import unpackLogs from "./unpack-logs.sh?raw";

const MARK = "noisegate-archive";

/** Relative to the home directory, since /tmp is often a tmpfs, which would hide a database's I/O cost. */
const DEFAULT_DIRECTORY = ".cache/noisegate";

const REMEDIES: readonly [RegExp, string][] = [
  [
    /Host key verification failed/,
    "Its host key is not the inventory's `hostKey`. If the host was rebuilt, put its new key there.",
  ],
  [/spawn ssh ENOENT/, "This machine has no ssh. Install OpenSSH's client."],
  [/Permission denied \(/, "$stderr Check the inventory's `user` and `identityFile`."],
  [/^ssh: /m, "$stderr Check the inventory's `address` and `port`, and that the host is up."],
];

export interface SshHost extends Host {
  /** Copies the subdirectories `names` of `parent`, without their `.git`, into the host's directory. */
  send(parent: string, names: readonly string[]): Promise<void>;
  /** Replaces `to` with a copy of the host's logs. */
  fetchLogs(to: string): Promise<void>;
}

/**
 * Opens one connection to `node`, copies the agent there and starts it. `close` removes everything that was
 * copied.
 */
export async function openSshHost(node: InventoryNode, signal?: AbortSignal): Promise<SshHost> {
  const bundle = await readFile(getAgentBundlePath());
  // Not in TMPDIR, which may be too long for a socket's path.
  const files = await mkdtemp("/tmp/noisegate-ssh-");
  await writeFile(getConnectionFiles(files).knownHosts, `${HOST_KEY_ALIAS} ${node.hostKey}\n`);
  const directory = (node.directory ?? DEFAULT_DIRECTORY).replace(/^~(?=\/|$)/, ".");
  const start = formatShellCommand(["bash", "-lc", bootstrap, "noisegate", directory, String(bundle.length)]);
  // In a separate session, ssh does not receive the terminal's SIGINT, so the clean-up can still use the
  // connection.
  const child = spawn("ssh", [...createConnectArguments(node, files), start], { detached: true });
  child.stdin.write(bundle);
  const title = node.name.startsWith(node.address) ? node.name : `${node.name} (${node.address})`;
  const connection = connectAgent(title, child, { name: node.name, signal });
  const closeHost = (): Promise<void> => connection.close().finally(() => removeDirectory(files));

  const abortConnection = (): unknown => child.kill();
  signal?.addEventListener("abort", abortConnection);
  const remoteDirectory = await connection.agent
    .getWorkingDirectory()
    .catch(async () => {
      await closeHost();
      throw new UserError(`Cannot use ${title}. ${appendRemedy(connection.getStderr())}`);
    })
    .finally(() => signal?.removeEventListener("abort", abortConnection));

  const logs = join(remoteDirectory, "logs");
  const createRemoteCommand = (command: string): string[] => [
    "ssh",
    ...createSessionArguments(files),
    command,
  ];
  const copyFiles = (what: string, from: string[], to: string[], stop?: AbortSignal): Promise<void> =>
    runPipeline(from, to, stop).catch(async (error) => {
      // If the host is disconnected, `ping` throws the more informative error.
      await connection.agent.ping();
      throw new UserError(`Cannot copy ${what} ${title}: ${getErrorMessage(error)}`);
    });
  return {
    ...connection,
    name: node.name,
    address: node.privateAddress,
    directory: remoteDirectory,
    logs,
    close: closeHost,
    send(parent, names) {
      const exclusions = names.map((name) => `--exclude=${name}/.git`);
      const pack = ["tar", "-cf", "-", "-C", parent, "--anchored", ...exclusions, ...names];
      return copyFiles(
        "the builds to",
        pack,
        createRemoteCommand(formatShellCommand(["tar", "-xpof", "-", "-C", remoteDirectory])),
        signal,
      );
    },
    async fetchLogs(to) {
      await removeDirectory(to);
      await mkdir(to, { recursive: true });
      const pack = createRemoteCommand(
        `printf '\\n%s\\n' ${MARK}; ${formatShellCommand(["tar", "-cf", "-", "-C", logs, "."])}`,
      );
      await copyFiles("the logs of", pack, ["bash", "--norc", "-c", unpackLogs, "noisegate", MARK, to]);
    },
  };
}

function appendRemedy(stderr: string): string {
  const remedy = REMEDIES.find(([symptom]) => symptom.test(stderr))?.[1] ?? "$stderr";
  return remedy.replace("$stderr", () => stderr.replace(/\.?$/, "."));
}

/** Runs `from | to` with a direct pipe. If either fails, throws an error with its stderr. */
async function runPipeline(from: string[], to: string[], signal?: AbortSignal): Promise<void> {
  const options = { detached: true, signal };
  const reader = spawn(String(to[0]), to.slice(1), { ...options, stdio: ["pipe", "ignore", "pipe"] });
  const writer = spawn(String(from[0]), from.slice(1), {
    ...options,
    stdio: ["ignore", reader.stdin, "pipe"],
  });
  reader.stdin.destroy();
  const collectErrors = async (child: ChildProcess): Promise<string[]> => {
    const [stderr, [status]] = await Promise.all([text(child.stderr as Readable), once(child, "close")]);
    return status === 0 ? [] : [stderr.trim().slice(0, 1000)];
  };
  const errors = (await Promise.all([reader, writer].map(collectErrors))).flat();
  if (errors.length > 0) throw new Error(errors.join(" "));
}
