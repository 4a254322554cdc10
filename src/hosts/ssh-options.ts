import { join } from "node:path";
import type { InventoryNode } from "./inventory.ts";

export const HOST_KEY_ALIAS = "noisegate-node";

/** A node runs the patch's code, so nothing is forwarded to it, and its host key must match the inventory. */
const SAFEGUARDS = {
  StrictHostKeyChecking: "yes",
  HostKeyAlias: HOST_KEY_ALIAS,
  GlobalKnownHostsFile: "/dev/null",
  NoHostAuthenticationForLocalhost: "no",
  VerifyHostKeyDNS: "no",
  UpdateHostKeys: "no",
  CheckHostIP: "no",
  ForwardAgent: "no",
  ForwardX11: "no",
  ClearAllForwardings: "yes",
  BatchMode: "yes",
  RequestTTY: "no",
  RemoteCommand: "none",
  ControlMaster: "yes",
  ControlPersist: "no",
};

const DEFAULTS = { ConnectTimeout: "15", LogLevel: "ERROR" };

/** In lower case, since ssh ignores case. */
export const FIXED_SSH_OPTIONS: ReadonlySet<string> = new Set(
  [...Object.keys(SAFEGUARDS), "UserKnownHostsFile", "ControlPath"].map((name) => name.toLowerCase()),
);

/** Returns the paths of one connection's files in the private `directory`. */
export function getConnectionFiles(directory: string): { knownHosts: string; socket: string } {
  return { knownHosts: join(directory, "known_hosts"), socket: join(directory, "socket") };
}

/**
 * Returns the arguments that open the master connection to `node`. ssh uses the first value of an option, and
 * reads ~/.ssh/config last.
 */
export function createConnectArguments(node: InventoryNode, directory: string): string[] {
  const { knownHosts, socket } = getConnectionFiles(directory);
  const formatOptions = (options: object): string[] =>
    Object.entries(options).map((option) => option.join("="));
  const options = [
    ...formatOptions({ ...SAFEGUARDS, UserKnownHostsFile: knownHosts, ControlPath: socket }),
    ...node.sshOptions,
    ...formatOptions(DEFAULTS),
  ];
  return [
    ...(node.user ? ["-l", node.user] : []),
    ...(node.port ? ["-p", String(node.port)] : []),
    ...(node.identityFile ? ["-i", node.identityFile, "-o", "IdentitiesOnly=yes"] : []),
    ...options.flatMap((option) => ["-o", option]),
    "--",
    node.address,
  ];
}

/**
 * Returns the arguments that add a session to the master connection. `ProxyCommand=false` keeps ssh from
 * opening a new connection if that one has closed.
 */
export function createSessionArguments(directory: string): string[] {
  return [
    "-F",
    "/dev/null",
    "-S",
    getConnectionFiles(directory).socket,
    "-o",
    "ProxyCommand=false",
    HOST_KEY_ALIAS,
  ];
}
