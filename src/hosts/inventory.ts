import { dirname, resolve } from "node:path";
import * as z from "zod";
import { DRIVER } from "../config/consistency.ts";
import type { Problem } from "../config/problems.ts";
import { createListSchema, nameSchema, scalarSchema } from "../config/values.ts";
import { parseYaml } from "../config/yaml.ts";
import { readTextFile } from "../util/text-files.ts";
import { FIXED_SSH_OPTIONS } from "./ssh-options.ts";

const MAX_NODES = 1000;
const KEY_TYPE_AND_KEY = /(?:^|\s)((?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)\s+AAAA[\w+/]+=*)(?:\s|$)/;
const HOST_KEY_HELP =
  'give the host\'s public key, as in its /etc/ssh/ssh_host_ed25519_key.pub: "ssh-ed25519 AAAA..."';

const addressSchema = z
  .string()
  .refine(
    (text) => /^\w[\w.-]*$/.test(text) || z.ipv6().safeParse(text).success,
    "write a host name or IP address alone; `user` and `port` are keys of their own",
  );
const userSchema = scalarSchema.pipe(z.string().regex(/^\w[\w.@-]*$/, "write the name of an account"));

const nodeSchema = z.strictObject({
  name: scalarSchema
    .pipe(z.string().regex(/^\w[\w.-]*$/, "use only letters, digits, dots, - and _"))
    .optional(),
  address: addressSchema,
  port: z.int().min(1).max(65_535).optional(),
  privateAddress: addressSchema.optional(),
  role: nameSchema.optional(),
  // Accepts a whole line of a .pub file or of ssh-keyscan output, as well as the bare key.
  hostKey: z
    .string(HOST_KEY_HELP)
    .regex(KEY_TYPE_AND_KEY, HOST_KEY_HELP)
    .transform((line) => String(KEY_TYPE_AND_KEY.exec(line)?.[1]).replace(/\s+/, " ")),
  user: userSchema.optional(),
  directory: z.string().min(1).optional(),
});

const sshOptionSchema = z
  .string()
  .regex(/^\w+[= ].+$/, "write an option of ssh_config as Name=value, without -o")
  .refine(
    (option) => !FIXED_SSH_OPTIONS.has(String(option.split(/[= ]/)[0]).toLowerCase()),
    "Noisegate sets this option itself, to pin host keys, forward nothing and reuse its connections: remove it",
  );

const inventorySchema = z.strictObject({
  user: userSchema.optional(),
  identityFile: z.string().min(1).optional(),
  sshOptions: createListSchema(sshOptionSchema).default([]),
  driver: nodeSchema.optional(),
  nodes: z.array(nodeSchema).max(MAX_NODES),
});
type Entry = z.output<typeof nodeSchema>;

/** A host, with its connection settings resolved. */
export interface InventoryNode extends Entry {
  readonly name: string;
  readonly privateAddress: string;
  readonly identityFile?: string;
  readonly sshOptions: readonly string[];
}

export interface Inventory {
  readonly file: string;
  /** Absent where this machine is the driver. */
  readonly driver?: InventoryNode;
  readonly nodes: readonly InventoryNode[];
}

/**
 * Loads the inventory at `inventoryPath`, or else at `NOISEGATE_INVENTORY`. Returns undefined if neither is
 * set.
 */
export async function loadInventory(
  inventoryPath: string | undefined,
  cwd: string,
): Promise<Inventory | undefined> {
  const path = inventoryPath || process.env.NOISEGATE_INVENTORY;
  if (!path) return undefined;
  const file = resolve(cwd, path);
  return parseInventory(await readTextFile(file), file);
}

export function parseInventory(text: string, file: string): Inventory {
  const { user, identityFile, sshOptions, driver, nodes } = parseYaml(text, file, inventorySchema, (read) => [
    ...findConflicts(read),
  ]);
  const resolveNode = (entry: Entry): InventoryNode => ({
    ...entry,
    name: getNodeName(entry),
    privateAddress: entry.privateAddress ?? entry.address,
    user: entry.user ?? user,
    // ssh expands a tilde itself.
    identityFile: identityFile?.match(/^[^~]/) ? resolve(dirname(file), identityFile) : identityFile,
    sshOptions,
  });
  return { file, driver: driver && resolveNode(driver), nodes: nodes.map(resolveNode) };
}

function getNodeName({ name, address, port }: Entry): string {
  return name ?? (port === undefined ? address : `${address}:${port}`);
}

function* findConflicts({ driver, nodes }: z.output<typeof inventorySchema>): Iterable<Problem> {
  const getEndpoint = ({ address, port = 22 }: Entry): string => `${address} ${port}`;
  const names = new Set([driver ? getNodeName(driver) : "local"]);
  const endpoints = new Set(driver && [getEndpoint(driver)]);
  for (const [index, node] of nodes.entries()) {
    const createProblem = (key: keyof Entry, message: string): Problem => ({
      path: ["nodes", index, key],
      message,
    });
    if (endpoints.has(getEndpoint(node)))
      yield createProblem("address", "this host is listed twice: remove one");
    else if (names.has(getNodeName(node)))
      yield createProblem("name", "another host has this name: choose another");
    if (node.role === DRIVER)
      yield createProblem("role", "put the driver under the key `driver`, beside `nodes`");
    names.add(getNodeName(node));
    endpoints.add(getEndpoint(node));
  }
}
