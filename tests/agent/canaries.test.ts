import { readdirSync, readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Agent } from "../../src/agent/agent.ts";
import { createDiskDirectory } from "../support/disk.ts";

function countOpenFiles(directory) {
  return readdirSync("/proc/self/fd").filter((descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith(directory);
    } catch {
      // The descriptor that listed the directory is closed by now.
      return false;
    }
  }).length;
}

test("clusters that share a host share its canaries, and `close` releases their file", async () => {
  const directory = createDiskDirectory();
  const agent = new Agent();
  await Promise.all([agent.openCanaries(directory), agent.openCanaries(directory)]);
  expect(countOpenFiles(directory)).toBe(1);
  await agent.close();
  expect(countOpenFiles(directory)).toBe(0);
});
