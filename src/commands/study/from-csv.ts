import { type Measurement, readMeasurements } from "../../formats/measurements.ts";
import { LineError, withSourceName } from "../../formats/source.ts";
import { formatSourceName, readTextFile } from "../../util/text-files.ts";
import { type AnalysisOptions, analyzeStudy, chooseBaseline } from "./analysis.ts";
import type { Samples, Study } from "./study.ts";

/** Analyses saved samples: the columns `series,host,value`, and optionally `variant,better,unit,price`. */
export async function studyFile(file: string, options: AnalysisOptions = {}): Promise<Study> {
  const text = await readTextFile(file);
  const source = formatSourceName(file);
  const { samples, variants, prices } = withSourceName(source, () => parseStudyCsv(text));
  const baseline = chooseBaseline(variants, options.baseline);
  const lacksDirection = variants.length > 1 && samples.some(({ better }) => !better);
  return {
    ...analyzeStudy(samples, prices, { ...options, baseline }),
    subject: { label: source },
    notes: lacksDirection ? ['To compare speeds too, add a column "better": higher or lower.'] : [],
  };
}

function parseStudyCsv(text: string): {
  samples: Samples[];
  variants: string[];
  prices: Map<string | undefined, number>;
} {
  const rows = readMeasurements(text, {
    required: { host: "text" },
    optional: { price: "number" },
    handlesVariants: true,
  });
  const rowsByVariant = Map.groupBy(rows, getVariant);
  const variants = [...rowsByVariant.keys()].filter((variant) => variant !== undefined);
  const unnamedRow = rowsByVariant.get(undefined)?.[0];
  if (unnamedRow && variants.length > 0) {
    throw new LineError(unnamedRow.line, `"variant" is empty. Fill it in or remove the row.`);
  }
  const prices = new Map<string | undefined, number>();
  for (const [variant, variantRows] of rowsByVariant) {
    const price = findPrice(variantRows);
    if (price !== undefined) prices.set(variant, price);
  }
  const samples = [...Map.groupBy(rows, ({ series }) => series).values()].flatMap((seriesRows) =>
    Array.from(Map.groupBy(seriesRows, getVariant).values(), createSamples),
  );
  return { samples, variants, prices };
}

function getVariant({ cells }: Measurement): string | undefined {
  return cells.variant?.toString();
}

/** `rows` are those of one series and one variant. */
function createSamples(rows: readonly Measurement[]): Samples {
  const first = rows[0] as Measurement;
  const { series: name, unit, better } = first;
  const clusters = Array.from(
    Map.groupBy(rows, ({ cells }) => String(cells.host)),
    ([host, hostRows]) => ({ name: host, values: hostRows.map(({ value }) => value) }),
  );
  return {
    name,
    variant: getVariant(first),
    unit,
    better,
    kind: "gating",
    separateMachines: clusters.length > 1,
    clusters,
  };
}

/** A variant's price may be given on any of its rows. */
function findPrice(rows: readonly Measurement[]): number | undefined {
  const pricedRows = rows.map(({ cells }) => cells).filter(({ price }) => price !== undefined);
  const [first] = pricedRows;
  for (const { price, line } of pricedRows) {
    if (Number(price) <= 0) throw new LineError(line, `"price" must be positive, or empty.`);
    if (price !== first?.price) {
      throw new LineError(
        line,
        `"price" differs from line ${first?.line}, for the same variant. Use one price.`,
      );
    }
  }
  return first && Number(first.price);
}
