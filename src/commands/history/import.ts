import * as z from "zod";
import { inferDirection } from "../../formats/units.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { backdateImportedRuns, type DatedRun } from "./commit-order.ts";
import type { NightlyRun } from "./entries.ts";

/** github-action-benchmark stores a custom tool's JSON unvalidated, and writes null for a value that it cannot parse. */
const valueSchema = z.union([z.number(), z.null(), z.string().trim().min(1).pipe(z.coerce.number())]);
const runSchema = z.object({
  commit: z.object({ id: z.string().regex(/^[0-9a-f]{7,64}$/), timestamp: z.string().nullish() }),
  date: z.number().min(0).max(Date.UTC(9999)),
  tool: z.string(),
  benches: z.array(
    z.object({
      name: z.string(),
      value: valueSchema,
      unit: z.string(),
      range: z.union([z.string(), z.number()]).nullish(),
    }),
  ),
});
const dataSchema = z.object({ entries: z.record(z.string(), z.array(runSchema)) });

const HIGHER_IS_BETTER_TOOLS = ["benchmarkjs", "pytest", "customBiggerIsBetter"];

/** Parses github-action-benchmark's `data.js` as JSON, without executing it. Each suite becomes a task. */
export async function importNightlyRuns(
  text: string,
  source: string,
  { threshold, cwd }: { threshold: number; cwd: string },
): Promise<NightlyRun[]> {
  const suites = Object.entries(parseData(text, source).entries).map(([task, runs]) =>
    backdateImportedRuns(
      runs.map((run) => convertRun(run, task, threshold)),
      cwd,
    ),
  );
  return (await Promise.all(suites)).flat();
}

function convertRun(
  { commit, date, tool, benches }: z.infer<typeof runSchema>,
  task: string,
  threshold: number,
): DatedRun {
  const toolDirection = HIGHER_IS_BETTER_TOOLS.includes(tool) ? "higher" : "lower";
  const nightlyRun: NightlyRun = {
    kind: "night",
    time: new Date(date).toISOString(),
    commit: commit.id,
    metrics: benches.flatMap(({ name, value, unit, range }) => {
      if (value === null) return [];
      const spread = parseSpread(String(range ?? ""), value);
      return {
        ...{ task, name, unit, threshold, gates: true, base: null, patch: value },
        better: tool.startsWith("custom") ? toolDirection : (inferDirection(unit) ?? toolDirection),
        change: { estimate: null, low: null, high: null },
        band: [value - spread, value + spread],
      };
    }),
    canaries: [],
    platform: {},
  };
  return { night: nightlyRun, commitTime: Date.parse(commit.timestamp ?? "") || date };
}

/** Parses a `range` of the form `12`, `± 12` or `±1.5%`. Other forms, such as pytest's `stddev`, have a different unit and give 0. */
function parseSpread(range: string, value: number): number {
  const [, size, percent] = /^(?:±|\+\/-)?\s*(\d*\.?\d+)\s*(%?)$/.exec(range.trim()) ?? [];
  return Number(size ?? 0) * (percent ? Math.abs(value) / 100 : 1);
}

function parseData(text: string, source: string): z.infer<typeof dataSchema> {
  try {
    return dataSchema.parse(
      JSON.parse(
        text
          .trim()
          .replace(/^window\.BENCHMARK_DATA\s*=/, "")
          .replace(/;$/, ""),
      ),
    );
  } catch (error) {
    const detail = error instanceof z.ZodError ? z.prettifyError(error) : getErrorMessage(error);
    throw new UserError(`${source} is not the data.js of github-action-benchmark. ${detail}`);
  }
}
