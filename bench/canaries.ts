import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openCanaries } from "../src/system/canaries/suite.ts";
import { readFingerprint } from "../src/system/fingerprint.ts";
import { formatNumber, formatValue } from "../src/util/format.ts";
import { formatMarkdownTable } from "../src/util/table.ts";

const TRIALS = 100;
const OPENING_LIMIT_MS = 300;

async function measureMilliseconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Measures the time that the built-in canaries take, relative to their allowance. */
export async function main(): Promise<void> {
  const directory = await mkdtemp(join(tmpdir(), "noisegate-bench-"));
  const start = performance.now();
  const suite = await openCanaries({ directory });
  readFingerprint();
  const costs: [string, number, number][] = [
    ["Opening, with the fingerprint", performance.now() - start, OPENING_LIMIT_MS],
  ];
  for (const allowanceMs of [1, 10, 50]) {
    const total = await measureMilliseconds(async () => {
      for (let trial = 0; trial < TRIALS; trial++) await suite.run(allowanceMs / 1000);
    });
    costs.push([
      `After a trial that earns ${allowanceMs} ms, mean of ${TRIALS}`,
      total / TRIALS,
      allowanceMs,
    ]);
  }
  await suite.close();
  await rm(directory, { recursive: true });
  console.log(
    formatMarkdownTable(
      [
        { title: "Canaries" },
        ...["Spent", "Allowed", "Ratio"].map((title) => ({ title, align: "right" as const })),
      ],
      costs.map(([what, spent, allowed]) => [
        what,
        formatValue(spent, "ms"),
        formatValue(allowed, "ms"),
        formatNumber(spent / allowed),
      ]),
    ),
  );
}
