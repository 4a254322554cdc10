import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { FormatName } from "../../src/config/format-names.ts";
import { readOutput } from "../../src/formats/index.ts";
import { listMetrics } from "../../src/formats/listing.ts";

export const FIXTURES = join(import.meta.dirname, "fixtures");
export const FIXTURE_NAMES = readdirSync(FIXTURES).filter((name) => !name.startsWith("."));

export function readFixture(name: string) {
  return readFileSync(join(FIXTURES, name), "utf8");
}

export function readMetrics(text: string, format: FormatName = "auto", pattern?: string | string[]) {
  return listMetrics(readOutput(text, { format, pattern, source: "out.txt" }));
}

/** Each metric as `median unit direction role`, then `×n` where it has repeats. */
export function read(...parameters: Parameters<typeof readMetrics>) {
  return Object.fromEntries(
    readMetrics(...parameters).map(({ name, value, unit, better, role, values }) => [
      name,
      [
        Number(value.toPrecision(10)),
        unit,
        better ?? "unknown",
        role,
        values.length > 1 ? `×${values.length}` : "",
      ]
        .filter((part) => part !== "")
        .join(" "),
    ]),
  );
}
