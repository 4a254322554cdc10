import { mkdirSync, writeFileSync } from "node:fs";
import { createRandom } from "../../src/stats/random.ts";
import { drawNormal, generateGoResults } from "../go-results.ts";

// Writes the inputs of the tasks in noisegate.yml. They are seeded, so both sides get identical files.

const random = createRandom(1);
const rows = Array.from({ length: 100 }, (_, series) =>
  Array.from({ length: 365 }, (_, day) => {
    const level = series % 4 === 0 && day > 200 ? 110 : 100;
    return `series-${series},${(level + 2 * drawNormal(random)).toFixed(2)}\n`;
  }).join(""),
);
mkdirSync("dist/inputs", { recursive: true });
for (const side of ["base", "patch"])
  writeFileSync(`dist/inputs/${side}.txt`, generateGoResults(2000, 30, random));
writeFileSync("dist/inputs/nights.csv", `series,value\n${rows.join("")}`);
