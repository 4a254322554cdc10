import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readCsvColumns } from "../../src/formats/table.ts";
import { runCli } from "../support/cli.ts";
import { SHARED_DATA } from "../support/paths.ts";

test("range, CV, F and p of 30 benchmarks on EC2 agree with SciPy to nine digits", async () => {
  const source = join(import.meta.dirname, "scipy-noise.csv");
  const required = { series: "text", range: "text", cv: "text", f: "text", p: "text" } as const;
  const reference = readCsvColumns(readFileSync(source, "utf8"), { source, required });
  const file = join(SHARED_DATA, "noise/ec2-instances.csv");
  const { series } = JSON.parse((await runCli(["study", "--from", file, "--json", "-"])).stdout);
  expect(reference).toHaveLength(30);
  expect(series.map(({ name }) => name)).toEqual(reference.map((row) => row.series));
  for (const [at, { name, range, cv, hostEffect }] of series.entries()) {
    for (const [key, value] of Object.entries({ range, cv, f: hostEffect.f, p: hostEffect.p })) {
      const expected = Number(reference[at][key]);
      // A series that never varies has no F, which is nan there and null here.
      if (!expected) expect(value, `${name}: ${key}`).toBe(expected === 0 ? 0 : null);
      else expect(value / expected, `${name}: ${key}`).toBeCloseTo(1, 9);
    }
  }
});
