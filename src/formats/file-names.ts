import { dirname, extname, relative, resolve, sep } from "node:path";
import { DEFAULT_SETTINGS } from "./parameters.ts";

// Files may hold repeated runs of one benchmark (`run-1`, `run-2`) or different benchmarks (`rows-10`, `rows-100`).

const SEPARATOR = "[-_=. ]?";
const SETTING = `(?:${[...DEFAULT_SETTINGS, "cpu", "procs", "shards", "depth", "rows", "level", "scale", "workload", "scenario"].join("|")})`;
const TIMESTAMP =
  /(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T. ]?[0-2]\d(?:[-_:.]?[0-5]\d){1,2}(?:\.\d+)?Z?)?(?!\d)/g;
const LABELED_RUN_NUMBER = new RegExp(
  String.raw`(?<=(?<![a-z])(?:run|rep|repeat|repetition|trial|round|sample|attempt|try|seed|pid))${SEPARATOR}\d+`,
  "gi",
);
/** The last number, unless a setting labels it, as in `threads-8` and `8-threads`. */
const LAST_NUMBER = new RegExp(
  String.raw`[-_. ]?(?<!\d|${SETTING}${SEPARATOR})(\d+)(?=\D*$)(?![-_ ]?${SETTING})`,
  "i",
);
/** Run numbers are consecutive, except where a few runs were deleted. */
const MIN_RUN_NUMBER_DENSITY = 0.8;

interface ParsedName {
  /** The relative path, without its extension, timestamps and labeled run numbers. */
  readonly name: string;
  /** `name` without `number`. */
  readonly stem: string;
  /** A number that may be either a run number or a parameter. */
  readonly number?: number;
}

/**
 * Returns a benchmark name for each path in each list. Paths with equal names are repeated runs.
 * An unlabeled number is a parameter if its values are not consecutive, and another list uses one of them:
 * process and build IDs are not consecutive either, but never recur.
 */
export function deriveBenchmarkNames(pathLists: readonly (readonly string[])[]): string[][] {
  const lists = pathLists.map(parseNames);
  const parameterStems = new Set<string>();
  for (const list of lists) {
    const otherNumbers = new Set(
      lists.flatMap((other) => (other === list ? [] : other.map(({ number }) => number))),
    );
    for (const [stem, names] of Map.groupBy(list, (name) => name.stem)) {
      const numbers = [...new Set(names.flatMap(({ number }) => number ?? []))];
      const density = numbers.length / (Math.max(...numbers) - Math.min(...numbers) + 1);
      const recurs = lists.length === 1 || numbers.some((number) => otherNumbers.has(number));
      if (recurs && density < MIN_RUN_NUMBER_DENSITY) parameterStems.add(stem);
    }
  }
  return lists.map((list) =>
    list.map(({ name, stem }) =>
      (parameterStems.has(stem) ? name : stem).replace(/^[-_. /]+|[-_. /]+$/g, ""),
    ),
  );
}

/** Returns the number in each of `paths` that no label identifies as a run number or a parameter. */
export function findUnlabeledNumbers(paths: readonly string[]): (number | undefined)[] {
  return parseNames(paths).map(({ number }) => number);
}

function parseNames(paths: readonly string[]): ParsedName[] {
  let root = dirname(resolve(paths[0] ?? ""));
  while (paths.some((path) => relative(root, path).startsWith(`..${sep}`))) root = dirname(root);
  return paths.map((path) => {
    const extension = /^\.[a-z]/i.test(extname(path)) ? extname(path) : "";
    const fullName = relative(root, path).slice(0, -extension.length || undefined);
    const name = fullName.replace(TIMESTAMP, "").replace(LABELED_RUN_NUMBER, "");
    // Where a timestamp or a label already identifies the run, any other number is a parameter.
    const number = name === fullName ? LAST_NUMBER.exec(name)?.[1] : undefined;
    return number === undefined
      ? { name, stem: name }
      : { name, stem: name.replace(LAST_NUMBER, ""), number: Number(number) };
  });
}
