import type { Metric } from "../../result/metric.ts";
import { formatMetricName } from "../../result/metric-name.ts";
import type { Difference, Frame, Profile, ProfiledFunction, ResourceName } from "../../result/profile.ts";
import { getProfileKey, MAX_NAMED_FUNCTIONS, type ProfileSummary } from "../../result/profile-selection.ts";
import { formatCount, formatNumber, scaleValue, truncateMiddle } from "../../util/format.ts";
import type { Column, Row } from "../../util/table.ts";

// The text that every report of a profile shares. It contains user text, which each renderer must escape.

const MAX_NAME_LENGTH = 100;
const MAX_MESSAGE_LENGTH = 500;
const SELF_TITLE = "Change in self time";
const TOTAL_TITLE = "Change in total time";

const RESOURCES: Readonly<Record<ResourceName, { readonly label: string; readonly unit: string }>> = {
  user: { label: "user CPU time", unit: "s" },
  system: { label: "system time", unit: "s" },
  waiting: { label: "waiting", unit: "s" },
  "page-faults": { label: "page faults", unit: "" },
  "context-switches": { label: "context switches", unit: "" },
  io: { label: "I/O", unit: "B" },
  allocations: { label: "allocations", unit: "" },
  allocated: { label: "allocated memory", unit: "B" },
  instructions: { label: "instructions", unit: "" },
};

export interface ProfileDescription {
  /** Introduces `table`, or says why there is none. Names are enclosed in backticks. */
  readonly lead: string;
  readonly table?: {
    /** A column with `isCode` holds names or paths. */
    readonly columns: readonly (Column & { readonly isCode?: boolean })[];
    readonly rows: readonly Row[];
    /** By column title: the estimates, since the cells of a column differ in their units. */
    readonly sortKeys: Readonly<Record<string, readonly number[]>>;
  };
  /** Sentences on the other resources, and on what was omitted. */
  readonly notes: readonly string[];
}

/** `profiles` in the order of `rankedMetrics`. A profile that repeats another metric's of the same task is omitted. */
export function rankProfiles(profiles: readonly Profile[] = [], rankedMetrics: readonly Metric[]): Profile[] {
  if (profiles.length === 0) return [];
  const ranks = new Map(rankedMetrics.map((metric, rank) => [getProfileKey(metric), rank]));
  const getRank = (profile: Profile): number => ranks.get(getProfileKey(profile)) ?? ranks.size;
  const groups = Map.groupBy(
    profiles.toSorted((a, b) => getRank(a) - getRank(b)),
    ({ task, status, functions, resources }) => JSON.stringify([task, status, functions, resources]),
  );
  return [...groups.values()].flatMap((group) => group.slice(0, 1));
}

/** Whether `profile` names a function or a resource other than user CPU time. */
export function hasExplanation({ functions, cause }: ProfileSummary): boolean {
  return functions.length > 0 || (cause !== undefined && cause !== "user");
}

export function describeProfile(
  profile: ProfileSummary,
  maxFunctions = MAX_NAMED_FUNCTIONS,
): ProfileDescription {
  const { status, unit, pairs, functions } = profile;
  const subject = `\`${formatMetricName(profile)}\``;
  const messages = profile.message ? [truncateMiddle(profile.message, MAX_MESSAGE_LENGTH)] : [];
  if (status === "failed" || status === "skipped") {
    const outcome = status === "failed" ? "could not be profiled" : "was not profiled";
    return { lead: [`${subject} ${outcome}.`, ...messages].join(" "), notes: [] };
  }
  const causes = describeCause(profile);
  const notes = [...describeOtherResources(profile), ...messages];
  if (functions.length === 0) {
    const finding = `No function stands out in ${subject} after ${formatCount(pairs, "pair")} of profiles.`;
    return { lead: [finding, ...causes].join(" "), notes };
  }
  const shown = functions.slice(0, maxFunctions);
  const omittedCount = functions.length - shown.length;
  return {
    lead: `Functions that ${describeDirection(shown)} in ${subject}, in CPU time per ${unit}:`,
    table: createFunctionTable(shown),
    notes: [
      ...(omittedCount > 0 ? [`The HTML report has ${formatCount(omittedCount, "more function")}.`] : []),
      ...causes,
      ...notes,
    ],
  };
}

function describeDirection(functions: readonly ProfiledFunction[]): string {
  const slowerCount = functions.filter(isSlower).length;
  if (slowerCount === functions.length) return "got slower";
  return slowerCount === 0 ? "got faster" : "changed speed";
}

/** Decided by self time if its interval excludes zero, else by total time. */
export function isSlower({ self, total }: ProfiledFunction): boolean {
  const { estimate } = self.added.low > 0 || self.added.high < 0 ? self.added : total.added;
  return estimate > 0;
}

function createFunctionTable(functions: readonly ProfiledFunction[]): ProfileDescription["table"] {
  const hasProcess = functions.some((entry) => formatProcess(entry) !== "");
  return {
    columns: [
      { title: "Function", isCode: true },
      { title: "Source", isCode: true },
      ...(hasProcess ? [{ title: "Process", isCode: true }] : []),
      { title: "In the patch" },
      { title: SELF_TITLE, align: "right" },
      { title: TOTAL_TITLE, align: "right" },
    ],
    rows: functions.map((entry) => [
      formatFunctionName(entry),
      formatSource({ ...entry, line: entry.changedLine ?? entry.line }),
      ...(hasProcess ? [formatProcess(entry) || "load"] : []),
      entry.changed ? "changed" : entry.inRepository ? "not changed" : "outside the repository",
      formatAdded(entry.self, "s"),
      formatAdded(entry.total, "s"),
    ]),
    sortKeys: {
      [SELF_TITLE]: functions.map(({ self }) => self.added.estimate),
      [TOTAL_TITLE]: functions.map(({ total }) => total.added.estimate),
    },
  };
}

export function formatFunctionName({ name }: Frame): string {
  return truncateMiddle(name, MAX_NAME_LENGTH);
}

/** `src/log.c:42`, or the empty string if `file` is unknown. */
export function formatSource({ file, line }: Frame): string {
  return file && `${truncateMiddle(file, MAX_NAME_LENGTH)}${line === undefined ? "" : `:${line}`}`;
}

/** `api on db-1`, or the empty string for the load on the driver. */
export function formatProcess({ service, node }: Pick<ProfiledFunction, "service" | "node">): string {
  return truncateMiddle(node ? `${service ?? "load"} on ${node}` : (service ?? ""), MAX_NAME_LENGTH);
}

/** `+412 ms (+380 to +444)`: the bounds are in the unit of the estimate. */
export function formatAdded({ added: { estimate, low, high } }: Difference, unit: string): string {
  const reference = estimate || high || low;
  const formatSigned = (value: number): string =>
    `${value > 0 ? "+" : ""}${formatNumber(Number(scaleValue(value, unit, reference).value.toPrecision(3)))}`;
  const amount = `${formatSigned(estimate)} ${scaleValue(estimate, unit, reference).unit}`.trimEnd();
  return `${amount} (${formatSigned(low)} to ${formatSigned(high)})`;
}

/** One sentence, unless the cause is unknown or is user CPU time, which the functions account for. */
function describeCause({ cause, resources, unit }: ProfileSummary): string[] {
  const resource = resources.find(({ name }) => name === cause);
  if (!resource || resource.name === "user") return [];
  const { label, unit: resourceUnit } = RESOURCES[resource.name];
  const subject = resource.added.estimate < 0 ? "saved time" : "added time";
  const predicate = resourceUnit === "s" ? `is mostly ${label}` : `is best explained by ${label}`;
  return [`The ${subject} ${predicate}: ${formatAdded(resource, resourceUnit)} per ${unit}.`];
}

/** The significant resources that `describeCause` omits, and the instruction count wherever it was recorded. */
function describeOtherResources({ cause, resources, functions, unit }: ProfileSummary): string[] {
  const clauses = resources
    .filter(({ name, significant }) =>
      name === "user"
        ? significant && functions.length === 0
        : name !== cause && (significant || name === "instructions"),
    )
    .map((entry) => `${RESOURCES[entry.name].label} ${formatAdded(entry, RESOURCES[entry.name].unit)}`);
  return clauses.length > 0 ? [`Per ${unit}: ${clauses.join(", ")}.`] : [];
}
