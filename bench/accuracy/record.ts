import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRandom } from "../../src/stats/random.ts";

// Prints a trace file of this machine's noise: node bench/accuracy/record.ts > trace.csv

const TRIALS = 600;
const directory = mkdtempSync(join(tmpdir(), "noisegate-trace-"));
const input = join(directory, "numbers.txt");
const COMMANDS: Readonly<Record<string, readonly [string, ...string[]]>> = {
  gzip: ["gzip", "-c", input],
  sort: ["sort", "--parallel=1", "-n", input],
  "node start": [process.execPath, "-e", "0"],
};

try {
  const random = createRandom(1);
  writeFileSync(input, Array.from({ length: 100_000 }, () => Math.floor(random() * 1e9)).join("\n"));
  console.log("series,host,better,value");
  for (const [name, [program, ...args]] of Object.entries(COMMANDS)) {
    for (let trial = 0; trial < TRIALS; trial++) {
      const start = performance.now();
      execFileSync(program, args, { stdio: "ignore" });
      console.log(`${name},0,lower,${((performance.now() - start) / 1000).toFixed(6)}`);
    }
  }
} finally {
  rmSync(directory, { recursive: true });
}
