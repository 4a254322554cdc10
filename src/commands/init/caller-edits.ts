import { type Document, isAlias, isCollection, isNode, isPair, type Node, parseDocument } from "yaml";
import { getCopyPath, WORKFLOW_NAMES, type WorkflowName } from "./workflow-copies.ts";

const REMOTE_CALL = /^([\w.-]+\/([\w.-]+))\/\.github\/workflows\/(\w+)\.yml@/;
const RUNNER_INPUTS = ["runs-on", "hosted-runs-on", "build-runs-on"];

interface Job {
  readonly uses?: unknown;
  readonly with?: Record<string, unknown>;
}

/** A job that calls one of Noisegate's reusable workflows, or a copy of one. */
interface Call {
  readonly jobId: string;
  readonly workflow: WorkflowName;
  /** Absent where the job calls a copy. */
  readonly repository?: string;
  readonly inputs: Record<string, unknown>;
}

export interface UpdatedCaller {
  readonly text: string;
  /** The copies that `text` calls, each with the repository that the job named before, if any. */
  readonly copies: readonly Pick<Call, "workflow" | "repository">[];
  /** Changes that must be made by hand. */
  readonly steps: readonly string[];
}

/**
 * Points each job that may use self-hosted runners at a local copy, and adds the trigger and permission that the
 * reusable workflows need. All other bytes of `original` stay. `source` is the repository that has those workflows.
 */
export function updateCaller(original: string, source: string): UpdatedCaller {
  let text = original;
  const steps: string[] = [];
  const calls = findCalls(text, source);
  const localCalls = calls.filter((call) => !call.repository || needsOwnRunners(call));
  for (const { jobId, workflow, repository } of localCalls) {
    if (repository) text = replaceValue(text, ["jobs", jobId, "uses"], `./${getCopyPath(workflow)}`);
  }

  const { on, jobs, permissions } = parseDocument(text).toJS() ?? {};
  const addItem = (path: string[], item: string): void => {
    const edited = prependItem(text, path, item);
    if (edited) text = edited;
    else steps.push(`Add \`${item}\` to \`${path.join(".")}\`.`);
  };
  const events = typeof on === "string" || Array.isArray(on) ? [on].flat() : Object.keys(on ?? {});
  if (calls.some(({ workflow }) => workflow === "gate") && events.includes("pull_request")) {
    const types = on.pull_request?.types;
    if (!types) steps.push("Set `on.pull_request.types` to [opened, synchronize, reopened, edited].");
    else if (![types].flat().includes("edited")) addItem(["on", "pull_request", "types"], "edited");
  }
  for (const { jobId, workflow, inputs } of calls) {
    if (workflow !== "nightly" || !inputs.role) continue;
    const granted = jobs[jobId].permissions ?? permissions;
    if (granted === "write-all" || granted?.actions) continue;
    addItem(jobs[jobId].permissions ? ["jobs", jobId, "permissions"] : ["permissions"], "actions: read");
  }
  return { text, copies: localCalls, steps };
}

function findCalls(text: string, source: string): Call[] {
  const jobs: Record<string, Job | null> = parseDocument(text).toJS()?.jobs ?? {};
  return Object.entries(jobs).flatMap(([jobId, job]) => {
    const [, repository, repositoryName, file] = REMOTE_CALL.exec(String(job?.uses)) ?? [];
    const isNoisegate = repository === source || repositoryName?.toLowerCase() === "noisegate";
    const workflow = WORKFLOW_NAMES.find((name) =>
      isNoisegate ? name === file : job?.uses === `./${getCopyPath(name)}`,
    );
    return workflow ? [{ jobId, workflow, repository, inputs: job?.with ?? {} }] : [];
  });
}

/** Mirrors the job `runner-access` of the reusable workflows. An expression may evaluate to any label. */
function needsOwnRunners({ workflow, inputs }: Call): boolean {
  // A study reaches its EC2 nodes over SSH, and registers no runner.
  if (inputs.role && workflow !== "study") return true;
  return RUNNER_INPUTS.some((name) => inputs[name] && !/^ubuntu-/i.test(String(inputs[name])));
}

function findNode(document: Document, path: readonly string[]): Node | undefined {
  let node: unknown = document.contents;
  for (const key of path) {
    node = isCollection(node) ? node.get(key, true) : undefined;
    if (isAlias(node)) node = node.resolve(document);
  }
  return isNode(node) ? node : undefined;
}

function replaceValue(text: string, path: readonly string[], value: string): string {
  const [start, end] = findNode(parseDocument(text), path)?.range ?? [];
  const trailingSpace = /\s*$/.exec(text.slice(start, end))?.[0];
  return text.slice(0, start) + value + trailingSpace + text.slice(end);
}

/** Returns undefined unless `path` holds a list or map with an item whose layout `item` can follow. */
function prependItem(text: string, path: readonly string[], item: string): string | undefined {
  const collection = findNode(parseDocument(text), path);
  if (!isCollection(collection)) return undefined;
  const [first] = collection.items;
  const start = ((isPair(first) ? first.key : first) as Node | undefined)?.range?.[0];
  if (start === undefined) return undefined;
  const lineBreakAndIndent = /\r?\n.*$/.exec(text.slice(0, start))?.[0];
  return text.slice(0, start) + item + (collection.flow ? ", " : lineBreakAndIndent) + text.slice(start);
}
