import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdir, mkdtempDisposable, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { getKeys } from "micro-key-producer/ssh.js";
import pRetry from "p-retry";
import { stringify } from "yaml";
import * as z from "zod";
import { type InventoryNode, parseInventory } from "../hosts/inventory.ts";
import { createConnectArguments, getConnectionFiles, HOST_KEY_ALIAS } from "../hosts/ssh-options.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { formatShellCommand } from "../util/escape.ts";
import { runSubprocess, SubprocessError } from "../util/subprocess.ts";
import { getOutputPath, requireSettings } from "./expansions.ts";
import installNode from "./install-node.sh?raw";
import { countClusterNodes } from "./nodes.ts";
import { writeDocument } from "./publish.ts";
import { resolveSessionOptions, type Step } from "./steps.ts";

const MAX_HOSTS = 10;
const USER = "noisegate";
const BOOT_TIMEOUT_MS = 10 * 60_000;

/** The output of `host.list`. If a host fails, that command fails the task before this file is read. */
const listingSchema = z.array(
  z.object({
    instance_id: z.string().optional(),
    dns_name: z.string().optional(),
    ipv4_address: z.string().optional(),
    ip_address: z.string().optional(),
  }),
);

/** Writes the inputs of `host.create`: the host count, and user data with SSH keys generated for this task. */
export async function requestHosts(step: Step): Promise<void> {
  const { expansions } = step;
  requireSettings(expansions, "To create hosts", "noisegate_node_distro");
  const counts = await countClusterNodes(await resolveSessionOptions(step));
  const { noisegate_shard: shard } = expansions;
  const count = shard ? (counts.get(shard) ?? 0) : Math.max(0, ...counts.values());
  if (count === 0) throw new UserError("No selected task has a `cluster`, so there are no hosts to create.");
  if (count > MAX_HOSTS) {
    throw new UserError(
      `host.create creates at most ${MAX_HOSTS} hosts, not ${count}. Use Noisegate's stack.`,
    );
  }
  const [client, host] = [getKeys(randomBytes(32), USER), getKeys(randomBytes(32), USER)];
  const userData = stringify({
    ssh_keys: { ed25519_private: host.privateKey, ed25519_public: host.publicKey },
    users: ["default", { name: USER, shell: "/bin/bash", ssh_authorized_keys: [client.publicKey] }],
  });
  const getHostsPath = (name: string): string => getOutputPath(expansions, "hosts", name);
  await rm(getHostsPath(""), { recursive: true, force: true });
  await mkdir(getHostsPath(""), { recursive: true });
  await writeFile(getHostsPath("user-data"), `#cloud-config\n${userData}`, { mode: 0o600 });
  await writeFile(getHostsPath("key"), client.privateKey, { mode: 0o600 });
  await writeFile(getHostsPath("host-key.pub"), host.publicKey);
  await writeDocument(expansions, "hosts/expansions.json", { noisegate_host_count: String(count) });
}

/** Converts the output of `host.list` to an inventory, after every host accepts SSH logins and has Node. */
export async function waitForHosts({ expansions, signal, progress }: Step): Promise<void> {
  const getHostsPath = (name: string): string => getOutputPath(expansions, "hosts", name);
  const listing = listingSchema.parse(JSON.parse(await readFile(getHostsPath("list.json"), "utf8")));
  const hostKey = await readFile(getHostsPath("host-key.pub"), "utf8");
  const inventory = {
    user: USER,
    identityFile: getHostsPath("key"),
    // The IPv4 address is the private one.
    nodes: listing.map(({ instance_id, ipv4_address, dns_name, ip_address }) => ({
      name: instance_id,
      address: ipv4_address || dns_name || ip_address,
      hostKey,
    })),
  };
  const { nodes } = parseInventory(JSON.stringify(inventory), getHostsPath("list.json"));
  progress?.step("Waiting for SSH on the hosts");
  await Promise.all(nodes.map((node) => prepareHost(node, signal)));
  await writeDocument(expansions, "inventory.json", inventory);
}

/** This process's Node executable, and libatomic if it is linked, since a minimal image lacks that library. */
function listNodeFiles(): string[] {
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  return [process.execPath, ...sharedObjects.filter((path) => basename(path).startsWith("libatomic."))];
}

/** Installs Node on `node`. A host is listed before cloud-init has installed the keys, so SSH errors are retried. */
async function prepareHost(node: InventoryNode, signal: AbortSignal): Promise<void> {
  await using directory = await mkdtempDisposable("/tmp/noisegate-ssh-");
  const tarArguments = [
    "-chf",
    "-",
    ...listNodeFiles().flatMap((path) => ["-C", dirname(path), basename(path)]),
  ];
  const tryInstall = async (): Promise<void> => {
    const command = formatShellCommand([
      "bash",
      "-lc",
      installNode,
      "install-node",
      basename(process.execPath),
    ]);
    // The script reads this archive only if the host lacks Node.
    const archive = spawn("tar", tarArguments, { stdio: ["ignore", "pipe", "ignore"] });
    await runSubprocess("ssh", [...createConnectArguments(node, directory.path), command], {
      signal,
      input: archive.stdout,
    }).finally(() => archive.kill());
  };
  try {
    await writeFile(getConnectionFiles(directory.path).knownHosts, `${HOST_KEY_ALIAS} ${node.hostKey}\n`);
    await pRetry(tryInstall, {
      retries: Number.POSITIVE_INFINITY,
      maxRetryTime: BOOT_TIMEOUT_MS,
      maxTimeout: 5000,
      signal,
      // ssh exits with 255 on a connection error. Any other exit code is the script's.
      shouldRetry: ({ error }) => error instanceof SubprocessError && error.exitCode === 255,
    });
  } catch (error) {
    const reason = (error instanceof SubprocessError && error.stderr) || getErrorMessage(error);
    throw new UserError(
      `Cannot use ${node.name} (${node.address}): ${reason} Its distro must run cloud-init and allow SSH from this host.`,
    );
  }
}
