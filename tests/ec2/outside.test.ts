import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { formatShellVariables } from "../../src/ec2/boot-files.ts";
import { saveInventories } from "../../src/ec2/inventory.ts";
import { sshRange, stopCommand } from "../../src/ec2/ssh-clusters.ts";
import { parseInventory } from "../../src/hosts/inventory.ts";
import { HOST_KEY } from "../support/aws/boot-files.ts";
import { createTempDirectory } from "../support/paths.ts";

afterEach(() => vi.unstubAllGlobals());

test("the SSH range is this machine's address, and a response that is not an IPv4 address is rejected", async () => {
  vi.stubGlobal("fetch", async () => new Response("203.0.113.7\n"));
  expect([await sshRange(undefined), await sshRange("10.0.0.0/8")]).toEqual(["203.0.113.7/32", "10.0.0.0/8"]);
  vi.stubGlobal("fetch", async () => new Response("0.0.0.0/0"));
  await expect(sshRange(undefined)).rejects.toThrow("Pass it with --ssh-from");
});

test("the command that stops a run names its stack and region", () => {
  expect(stopCommand({ stack: "Perf", run: "a" }, "eu-west-1")).toBe(
    "noisegate ec2 stop --run a --stack Perf --region eu-west-1",
  );
});

test("two clusters of one name get an inventory and a key each", async () => {
  const node = { name: "driver", address: "192.0.2.1", privateAddress: "10.0.0.1", hostKey: HOST_KEY };
  const clusters = ["one", "two"].map((privateKey) => ({
    name: "pair",
    nodes: [node],
    directory: "/data",
    privateKey,
  }));
  const saved = (await saveInventories(clusters, createTempDirectory())).map(({ inventory }) => {
    const { driver } = parseInventory(readFileSync(inventory, "utf8"), inventory);
    return [basename(inventory), driver.address, readFileSync(driver.identityFile, "utf8")];
  });
  expect(saved).toEqual([
    ["pair.json", "192.0.2.1", "one"],
    ["pair.2.json", "192.0.2.1", "two"],
  ]);
});

test("shell variables round-trip without interpretation", () => {
  const text = 'it\'s $(echo run) `echo run` \\ "quoted"\n  second line ü';
  const script = `${formatShellVariables({ ONE: text, LIST: ["a&b", text], NONE: undefined })}printf '%s|' "$ONE" "\${LIST[@]}" "$NONE"`;
  expect(String(execFileSync("bash", ["-uc", script]))).toBe(`${text}|a&b|${text}||`);
});
