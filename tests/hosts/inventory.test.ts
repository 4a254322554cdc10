import { expect, test } from "vitest";
import { stringify } from "yaml";
import { assignRoles } from "../../src/experiment/cluster/placement.ts";
import { parseInventory } from "../../src/hosts/inventory.ts";

const hostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";
const createNode = (address: string, more: object = {}) => ({ address, hostKey, ...more });
const parseObject = (inventory: object) => parseInventory(stringify(inventory), "/lab/hosts.yml");

test("a node takes what it leaves out from its address and from the inventory", () => {
  const { nodes } = parseObject({
    user: "bench",
    identityFile: "keys/lab",
    nodes: [createNode("a"), createNode("b", { port: 2222, user: "root", privateAddress: "fd00::2" })],
  });
  expect(nodes).toMatchObject([
    { name: "a", privateAddress: "a", user: "bench", identityFile: "/lab/keys/lab" },
    { name: "b:2222", privateAddress: "fd00::2", user: "root" },
  ]);
  expect(parseObject({ identityFile: "~/.ssh/lab", nodes: [createNode("a")] }).nodes[0]?.identityFile).toBe(
    "~/.ssh/lab",
  );
});

test.each([`${hostKey} root@db\n`, `db.example.com ${hostKey}`])("a host key may be pasted as %j", (line) => {
  expect(parseObject({ nodes: [createNode("a", { hostKey: line })] }).nodes[0]?.hostKey).toBe(hostKey);
});

test.each([
  [{ nodes: [{ address: "a" }] }, /hosts.yml:2:5: nodes.0.hostKey: this key is missing/],
  [{ nodes: [createNode("a", { hostKey: "SHA256:abc" })] }, /ssh_host_ed25519_key.pub/],
  [{ nodes: [createNode("root@a")] }, /`user` and `port` are keys of their own/],
  [{ nodes: [createNode("-V")] }, /write a host name/],
  [{ nodes: [createNode("a", { name: "../a" })] }, /nodes.0.name: use only/],
  [{ nodes: [createNode("a"), createNode("a", { port: 22 })] }, /nodes.1.address: this host is listed twice/],
  [{ driver: createNode("a"), nodes: [createNode("a")] }, /listed twice/],
  [{ nodes: [createNode("a"), createNode("b", { name: "a" })] }, /another host has this name/],
  [{ nodes: [createNode("a", { role: "driver" })] }, /under the key `driver`/],
  [{ sshOptions: "forwardagent yes", nodes: [] }, /Noisegate sets this option itself/],
  [{ sshOptions: ["-o Compression=yes"], nodes: [] }, /Name=value, without -o/],
])("an invalid inventory is rejected with the location and remedy: %j", (inventory, message) => {
  expect(() => parseObject(inventory)).toThrow(message);
});

const lab = parseObject({
  nodes: [
    createNode("a"),
    createNode("b", { role: "client" }),
    createNode("c"),
    createNode("d", { role: "db" }),
  ],
});

test("a role gets the nodes listed with it, then those with no role", () => {
  expect(assignRoles("c", { roles: { db: 2, client: 2 } }, lab)).toMatchObject({
    db: [{ name: "d" }, { name: "a" }],
    client: [{ name: "b" }, { name: "c" }],
  });
});

test("a node is never given to another role than its own, so there may be too few", () => {
  expect(() => assignRoles("big", { roles: { db: 4 } }, lab)).toThrow(
    /hosts.yml has too few nodes for the cluster big, which needs 4 for db .* Add 1 more for db/,
  );
});
