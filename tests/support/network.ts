import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** The account on every test host. It has uid 0. */
export const SSH_USER = "noisegate";

export interface NetworkOptions {
  /** Directories to prepend to each host's PATH. */
  path?: string[];
  /** Mounts a tmpfs on each host's `directory`, so that a database starts faster. */
  inMemory?: boolean;
}

export type TestNetwork = Awaited<ReturnType<typeof createNetwork>>;
export type TestHost = TestNetwork["hosts"][number];

/**
 * Creates `count` hosts with a real sshd, each in its own network and PID namespaces, on a bridge that this
 * machine is also connected to. They share this machine's file system, and can reach only each other and this
 * machine. Requires root and the install group `ssh`. `close`, or the exit of this process, removes
 * everything.
 */
export async function createNetwork(count: number, options: NetworkOptions = {}) {
  if (process.getuid?.() !== 0) throw new Error("Tests in network namespaces must run as root.");
  const stateDirectory = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "noisegate-network-")));
  const subnet = findFreeSubnet();
  const identityFile = join(stateDirectory, "identity");
  const publicKey = generateKey(identityFile);
  const hub = await startIsolated(["bash", "-c", "echo up >&2; exec sleep infinity"]);
  runIpCommand(hub, "link add switch up type bridge");
  const connectToBridge = (end: ChildProcess | undefined, device: string, number: number) => {
    runIpCommand(end, `link add ${device} up type veth peer name port${number} netns ${hub.pid}`);
    runIpCommand(end, `address add ${subnet}.${number}/24 dev ${device}`);
    runIpCommand(hub, `link set port${number} up master switch`);
    return `${subnet}.${number}`;
  };
  const address = connectToBridge(undefined, `ng${hub.pid}`, 1);

  const startHost = async (index: number) => {
    const name = `host${index}`;
    const home = join(stateDirectory, name);
    const hostKey = writeHostFiles(home, publicKey, options.path ?? []);
    const directory = join(home, "work");
    const start = ["bash", join(import.meta.dirname, "node.sh"), home];
    const child = await startIsolated(options.inMemory ? [...start, directory] : start);
    const number = index + 2;
    let log = "";
    child.stderr?.on("data", (text) => {
      log += text;
    });
    const mountedPath = `/proc/${child.pid}/root${directory}`;
    return {
      name,
      home,
      directory,
      hostKey,
      address: connectToBridge(child, "eth0", number),
      child,
      /** Authorizes another public key. */
      authorize: (key: string) => fs.appendFileSync(join(home, "authorized_keys"), `${key}\n`),
      /** Silently drops the host's packets. */
      cut: () => runIpCommand(hub, `link set port${number} nomaster`),
      reconnect: () => runIpCommand(hub, `link set port${number} master switch`),
      logins: () => log.match(/^Accepted publickey/gm)?.length ?? 0,
      /** Lists its processes other than sshd, by their pids in this machine's namespace. */
      processes: () => listNamespaceProcesses(child),
      /** Lists the entries that runs have left in its `directory`. */
      listDirectories: () => (fs.existsSync(mountedPath) ? fs.readdirSync(mountedPath) : []),
    };
  };
  const hosts = await Promise.all(Array.from({ length: count }, (_, index) => startHost(index)));
  type Host = (typeof hosts)[number];

  const createInventoryEntry = ({ name, address, hostKey, directory }: Host) => ({
    name,
    address,
    hostKey,
    directory,
  });
  let written = 0;
  return {
    /** This machine's address on the bridge. */
    address,
    hosts,
    identityFile,
    entry: createInventoryEntry,
    /** Lists the processes and directories that runs have leaked on any host. */
    listLeakedResources: () =>
      hosts.flatMap(({ name, processes, listDirectories }) =>
        [...processes().map(({ program }) => program), ...listDirectories()].map(
          (left) => `${name}: ${left}`,
        ),
      ),
    /** Writes an inventory of the hosts, and returns its path. `changes` override its keys. */
    inventory({ nodes = hosts, driver }: { nodes?: Host[]; driver?: Host } = {}, changes: object = {}) {
      const path = join(stateDirectory, `inventory-${written++}.json`);
      const content = {
        user: SSH_USER,
        identityFile,
        driver: driver && createInventoryEntry(driver),
        nodes: nodes.map(createInventoryEntry),
      };
      fs.writeFileSync(path, JSON.stringify({ ...content, ...changes }, null, 2));
      return path;
    },
    async close() {
      runIpCommand(undefined, `link delete ng${hub.pid}`);
      const children = [hub, ...hosts.map(({ child }) => child)];
      await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "close")));
      fs.rmSync(stateDirectory, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** Picks an unused subnet of 198.18.0.0/15, the range reserved for benchmarking. */
function findFreeSubnet(): string {
  const subnet = `198.${randomInt(18, 20)}.${randomInt(256)}`;
  const used = Object.values(networkInterfaces()).flat();
  return used.some((own) => own?.address.startsWith(`${subnet}.`)) ? findFreeSubnet() : subnet;
}

function generateKey(path: string) {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path]);
  return fs.readFileSync(`${path}.pub`, "utf8").trim();
}

function writeHostFiles(home: string, publicKey: string, path: string[]) {
  const writeLines = (name: string, ...all: string[]) =>
    fs.writeFileSync(join(home, name), `${all.join("\n")}\n`);
  fs.mkdirSync(home);
  writeLines("passwd", fs.readFileSync("/etc/passwd", "utf8").trim(), `${SSH_USER}:*:0:0::${home}:/bin/bash`);
  writeLines("authorized_keys", publicKey);
  writeLines(".profile", `PATH=${[dirname(process.execPath), ...path].join(":")}:$PATH`);
  writeLines(
    "sshd_config",
    `HostKey ${home}/host_key`,
    `AuthorizedKeysFile ${home}/authorized_keys`,
    "PasswordAuthentication no",
    "StrictModes no",
    "PidFile none",
  );
  return generateKey(join(home, "host_key"));
}

/** Resolves when `command` reports that it is ready. Killing the child terminates all of its descendants. */
async function startIsolated(command: string[]) {
  const unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"];
  const child = spawn("setpriv", ["--pdeathsig", "KILL", ...unshare, ...command], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const [stderr] = await once(child.stderr, "data");
  if (!/^(up|Server listening)/.test(String(stderr))) throw new Error(`Cannot start a test host: ${stderr}`);
  return child;
}

function runIpCommand(inside: ChildProcess | undefined, words: string) {
  const enter = inside ? [`--net=/proc/${inside.pid}/ns/net`] : [];
  execFileSync("nsenter", [...enter, "ip", ...words.split(" ")]);
}

function listNamespaceProcesses(child: ChildProcess) {
  const network = fs.readlinkSync(`/proc/${child.pid}/ns/net`);
  return fs.readdirSync("/proc").flatMap((pid) => {
    try {
      if (!/^\d+$/.test(pid) || fs.readlinkSync(`/proc/${pid}/ns/net`) !== network) return [];
      const program = fs.readFileSync(`/proc/${pid}/comm`, "utf8").trim();
      return /^(sshd|unshare)/.test(program) ? [] : [{ pid: Number(pid), program }];
    } catch {
      // The process has exited.
      return [];
    }
  });
}
