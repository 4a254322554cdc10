import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTraceReader, readTraces } from "../../bench/accuracy/traces.ts";
import { createTempDirectory, ROOT } from "../support/paths.ts";

function writeTraceFile(text: string) {
  const path = join(createTempDirectory(), "trace.csv");
  writeFileSync(path, `series,host,better,value\n${text}`);
  return path;
}

test("a trace reader returns consecutive values, and a slowdown lowers a rate", async () => {
  const [trace] = await readTraces(writeTraceFile("a,0,higher,10\na,1,higher,30\n"));
  const readNextValue = createTraceReader(trace as NonNullable<typeof trace>, () => 0);
  expect([readNextValue(0), readNextValue(1), readNextValue(0)]).toEqual([10, 15, 10]);
});

test("a wrong direction names its line", async () => {
  await expect(readTraces(writeTraceFile("a,0,up,10\n"))).rejects.toThrow("line 2");
});

test("the benchmark prints every rule on its own traces", () => {
  const args = ["run", "--silent", "bench:accuracy", "--", "--runs", "2", "--tables", "rules", "savings"];
  const output = execFileSync("npm", args, { cwd: ROOT, encoding: "utf8" });
  for (const rule of ["Noisegate", "tachometer", "Mann-Whitney, one-sided 1%"])
    expect(output).toContain(`| ${rule} |`);
  expect(output).not.toContain("NaN");
});
