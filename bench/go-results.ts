import type { Random } from "../src/stats/random.ts";

export function drawNormal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** Generates the output of `go test -bench . -count N` for unchanged code with 2% noise. */
export function generateGoResults(benchmarks: number, count: number, random: Random): string {
  const lines = ["goos: linux", "goarch: amd64", "pkg: example.com/store"];
  for (let benchmark = 0; benchmark < benchmarks; benchmark++) {
    const typical = 100 + ((benchmark * 7919) % 9000);
    for (let run = 0; run < count; run++) {
      const time = (typical * Math.exp(0.02 * drawNormal(random))).toFixed(1);
      lines.push(`BenchmarkLookup/case=${benchmark}-8 \t 1000000\t ${time.padStart(10)} ns/op`);
    }
  }
  return `${lines.join("\n")}\nPASS\n`;
}
