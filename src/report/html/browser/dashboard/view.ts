export const DAY_SECONDS = 86_400;

/** From and to, in seconds since 1970. */
export type TimeRange = readonly [number, number];

/** The state of the controls, which the URL's fragment stores. */
export interface View {
  readonly search: string;
  /** The id of the only metric to show. It overrides `search`. */
  readonly metric?: string | undefined;
  readonly isRelative: boolean;
  /** A number of days before the last run, or the empty string for all runs. */
  readonly period: string;
  readonly zoom?: TimeRange | undefined;
}

export const DEFAULT_VIEW: View = { search: "", isRelative: false, period: "" };

/** The fragment is the search, followed by the other fields as `&key=value`. */
export function formatView({ search, metric, isRelative, period, zoom }: View): string {
  const parameters = new URLSearchParams({
    ...(metric !== undefined && { metric }),
    ...(isRelative && { scale: "relative" }),
    ...(period !== "" && { period }),
    ...(zoom && { from: `${zoom[0]}`, to: `${zoom[1]}` }),
  });
  return `#${encodeURIComponent(search)}${parameters.size > 0 ? `&${parameters}` : ""}`;
}

export function parseView(hash: string): View {
  const parameters = new URLSearchParams(`search=${hash.slice(1)}`);
  const [from, to] = ["from", "to"].map((key) => Number.parseFloat(parameters.get(key) ?? "")) as [
    number,
    number,
  ];
  return {
    search: parameters.get("search") ?? "",
    metric: parameters.get("metric") ?? undefined,
    isRelative: parameters.get("scale") === "relative",
    period: parameters.get("period") ?? "",
    zoom: from < to ? [from, to] : undefined,
  };
}
