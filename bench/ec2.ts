import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { CLI, installTools, printTable } from "./project.ts";

/** A real boot takes minutes, which would only bring the ratio closer to 1. */
const BOOT_MS = 20_000;

/**
 * The tests' fakes have no type annotations, so they are imported by a path that the compiler does not
 * follow.
 */
function importFake(name: string) {
  return import(new URL(`../tests/support/aws/${name}.ts`, import.meta.url).href);
}

/** Times `noisegate ec2 start` against moto, with nodes that take a fixed time to boot. */
export async function main(): Promise<void> {
  installTools("ec2");
  const [{ startAws }, { createScriptedNodes }] = await Promise.all([
    importFake("moto"),
    importFake("scripted-nodes"),
  ]);
  let lastReady = 0;
  const onReady = (): void => {
    lastReady = performance.now();
  };
  const aws = await startAws({ nodes: createScriptedNodes({ bootMs: BOOT_MS, onReady }) });
  const directory = await mkdtemp(join(tmpdir(), "noisegate-bench-"));
  const config = join(directory, "noisegate.yml");
  const runEc2Command = (...args: string[]) =>
    promisify(execFile)(process.execPath, [CLI, "ec2", ...args], { env: { ...process.env, ...aws.env } });
  const measureStart = async (cluster: string): Promise<{ whole: number; polling: number }> => {
    const began = performance.now();
    const flags = ["--config", config, "--output", directory, "--ssh-from", "203.0.113.7"];
    await runEc2Command("start", "--run", cluster, "--cluster", cluster, ...flags);
    const ended = performance.now();
    await runEc2Command("stop", "--run", cluster);
    return { whole: (ended - began) / 1000, polling: (ended - lastReady) / 1000 };
  };
  try {
    const clusters = { fifteen: { roles: { server: 14 } } };
    await writeFile(config, JSON.stringify({ clusters, tasks: { load: { run: "true" } } }));
    // moto loads its images and instance types on first use.
    await runEc2Command("check", "--config", config);
    const [one, fifteen] = [await measureStart("driver"), await measureStart("fifteen")];
    const titles = ["Nodes", "Ready after", "Ratio to one node", "After the last node was ready"];
    const formatRow = (nodes: number, { whole, polling }: typeof one): string[] => [
      String(nodes),
      `${whole.toFixed(1)} s`,
      `${(whole / one.whole).toFixed(2)}x`,
      `${polling.toFixed(1)} s`,
    ];
    printTable(titles, [formatRow(1, one), formatRow(15, fifteen)]);
  } finally {
    await aws.close();
    await rm(directory, { recursive: true });
  }
}
