import { stripVTControlCharacters } from "node:util";
import type { FormatName } from "../config/format-names.ts";
import { UserError } from "../util/errors.ts";
import { bencherReader } from "./bencher.ts";
import { csvReader } from "./csv.ts";
import { goReader } from "./go.ts";
import { benchmarkDotNetReader } from "./harnesses/benchmarkdotnet.ts";
import { benchmarkJsReader } from "./harnesses/benchmarkjs.ts";
import { cargoBenchReader, criterionReader, divanReader, gungraunReader } from "./harnesses/cargo.ts";
import { catch2Reader } from "./harnesses/catch2.ts";
import { googleBenchmarkReader } from "./harnesses/google-benchmark.ts";
import { hyperfineReader } from "./harnesses/hyperfine.ts";
import { jmhReader } from "./harnesses/jmh.ts";
import { mitataReader } from "./harnesses/mitata.ts";
import { pyperfReader } from "./harnesses/pyperf.ts";
import { pytestBenchmarkReader } from "./harnesses/pytest-benchmark.ts";
import { tinybenchReader } from "./harnesses/tinybench.ts";
import { vitestReader } from "./harnesses/vitest.ts";
import { githubActionBenchmarkReader, jsonReader } from "./json.ts";
import { autocannonReader } from "./load/autocannon.ts";
import { dbBenchReader } from "./load/db-bench.ts";
import { dsiReader } from "./load/dsi.ts";
import { evergreenReader } from "./load/evergreen.ts";
import { fioReader } from "./load/fio.ts";
import { heyReader } from "./load/hey.ts";
import { iperf3Reader } from "./load/iperf3.ts";
import { k6Reader } from "./load/k6.ts";
import { locustReader } from "./load/locust.ts";
import { memtierReader } from "./load/memtier.ts";
import { ohaReader } from "./load/oha.ts";
import { pgbenchReader } from "./load/pgbench.ts";
import { redisBenchmarkReader } from "./load/redis-benchmark.ts";
import { sysbenchReader } from "./load/sysbench.ts";
import { vegetaReader } from "./load/vegeta.ts";
import { wrkReader } from "./load/wrk.ts";
import { ycsbReader } from "./load/ycsb.ts";
import { createPatternReader } from "./pattern.ts";
import type { Reader, Reading } from "./reader.ts";
import { withSourceName } from "./source.ts";
import { inferDirection } from "./units.ts";

const READERS: Readonly<Record<Exclude<FormatName, "auto" | "pattern">, Reader>> = {
  json: jsonReader,
  csv: csvReader,
  go: goReader,
  "google-benchmark": googleBenchmarkReader,
  jmh: jmhReader,
  criterion: criterionReader,
  divan: divanReader,
  gungraun: gungraunReader,
  "cargo-bench": cargoBenchReader,
  "pytest-benchmark": pytestBenchmarkReader,
  benchmarkdotnet: benchmarkDotNetReader,
  catch2: catch2Reader,
  vitest: vitestReader,
  benchmarkjs: benchmarkJsReader,
  tinybench: tinybenchReader,
  mitata: mitataReader,
  hyperfine: hyperfineReader,
  ycsb: ycsbReader,
  pgbench: pgbenchReader,
  sysbench: sysbenchReader,
  wrk: wrkReader,
  k6: k6Reader,
  "redis-benchmark": redisBenchmarkReader,
  pyperf: pyperfReader,
  oha: ohaReader,
  hey: heyReader,
  vegeta: vegetaReader,
  autocannon: autocannonReader,
  locust: locustReader,
  "memtier-benchmark": memtierReader,
  "db-bench": dbBenchReader,
  fio: fioReader,
  iperf3: iperf3Reader,
  dsi: dsiReader,
  evergreen: evergreenReader,
  "github-action-benchmark": githubActionBenchmarkReader,
  bencher: bencherReader,
};

/** `auto` searches this many characters at each end of a text before it searches all of it. */
const DETECTION_WINDOW_LENGTH = 200_000;

export interface ReadOptions {
  readonly format: FormatName;
  /** For `format: pattern`. */
  readonly pattern?: string | readonly string[] | undefined;
  /** The name of the file or stream, for error messages. */
  readonly source: string;
}

/** Returns at least one reading, or throws a UserError that names `options.source`. */
export function readOutput(text: string, options: ReadOptions): Reading[] {
  return readWithFormat(text, options).readings;
}

/** As `readOutput`, and also returns the detected format. */
export function readWithFormat(text: string, options: ReadOptions): { format: string; readings: Reading[] } {
  return withSourceName(options.source, () => {
    const normalized = normalizeText(text);
    if (!/\S/.test(normalized)) throw new UserError("it is empty, so nothing was measured.");
    const reader = selectReader(normalized, options);
    const readings = reader.read(normalized);
    if (readings.length === 0)
      throw new UserError(`found no ${reader.name} results. ${formatAdvice(normalized, reader)}`.trim());
    const nonFinite = readings.find(({ value }) => !Number.isFinite(value));
    if (nonFinite) throw new UserError(`the value of "${nonFinite.name}" is not a finite number.`);
    const garbled = readings.find(({ name, unit }) => name.includes("\ufffd") || unit.includes("\ufffd"));
    if (garbled) {
      throw new UserError(
        `the name or unit of "${garbled.name}" is not valid UTF-8. Save the output as UTF-8.`,
      );
    }
    // Scripts print -1 for a failure, which would count as the fastest time.
    const negative = readings.find(
      ({ value, unit, role }) => value < 0 && role !== "secondary" && inferDirection(unit),
    );
    if (negative) {
      throw new UserError(
        `"${negative.name}" is ${negative.value} ${negative.unit}, and no time, cost or rate is below zero. If that marks a failure, exit with an error instead.`,
      );
    }
    return { format: reader.name, readings };
  });
}

function normalizeText(text: string): string {
  const uncoloured = text.includes("\x1b") ? stripVTControlCharacters(text) : text;
  // Concatenated files have a byte-order mark at each boundary.
  return uncoloured.replaceAll("\ufeff", "").replace(/\r\n?/g, "\n");
}

function selectReader(text: string, { format, pattern }: ReadOptions): Reader {
  if (format === "pattern") return createPatternReader([pattern ?? []].flat());
  if (format !== "auto") return READERS[format];
  const [reader, ...others] = detectFormats(text);
  if (!reader) {
    if (/["']name["']\s*:/i.test(text) && /["']value["']\s*:/i.test(text)) {
      throw new UserError(
        `found names and values, but not as the format \`json\` has them. ${jsonReader.usage}`,
      );
    }
    throw new UserError(
      "found no benchmark results in a known format. Name the format to learn how its tool must be run, " +
        "or use the format `pattern`.",
    );
  }
  if (others.length > 0) {
    const names = [reader, ...others].map(({ name }) => name).join(" and ");
    throw new UserError(
      `it holds results of several formats: ${names}. Name one, or give each its own task or file.`,
    );
  }
  return reader;
}

function detectFormats(text: string): Reader[] {
  const isLong = text.length > 2 * DETECTION_WINDOW_LENGTH;
  const found = isLong
    ? findMatchingReaders(
        `${text.slice(0, DETECTION_WINDOW_LENGTH)}\n${text.slice(-DETECTION_WINDOW_LENGTH)}`,
      )
    : [];
  return found.length > 0 ? found : findMatchingReaders(text);
}

function findMatchingReaders(text: string): Reader[] {
  const readers = Object.values(READERS).filter((reader) => reader.detects(text));
  // Formats that share a `read` function, such as Cargo's harnesses, do not conflict.
  return readers.filter((reader, index) => readers.findIndex(({ read }) => read === reader.read) === index);
}

function formatAdvice(text: string, reader: Reader): string {
  const [detected] = reader.detects(text) ? [] : detectFormats(text);
  return detected ? `It looks like the format \`${detected.name}\`.` : (reader.usage ?? "");
}
