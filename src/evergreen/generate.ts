import type { ShardPlan } from "../commands/shards/plan-shards.ts";
import { type Expansions, GATING_REQUESTERS, getGateName, requireSettings } from "./expansions.ts";

/** Relative to the task's working directory. */
const CHECK_RUN = "noisegate-output/check-run.json";

interface Call {
  readonly func: string;
  readonly vars?: Readonly<Record<string, string>>;
}

export interface Generation {
  readonly plan: ShardPlan;
  /** The shards that need nodes in addition to their driver. */
  readonly clustered: readonly string[];
  /** The generator's settings, which may have come from `vars` that no other task sees. */
  readonly settings: Readonly<Record<string, string>>;
}

/** The document for `generate.tasks`: one task a shard, and the gate. */
export function generateProject(expansions: Expansions, { plan, clustered, settings }: Generation): object {
  const { task_name, build_variant, noisegate_nodes, noisegate_distro } = expansions;
  requireSettings(
    expansions,
    "Shards reach the gate through S3",
    "noisegate_bucket",
    "noisegate_bucket_role",
  );
  if (noisegate_nodes === "stack") requireSettings(expansions, "To use the stack", "noisegate_stack_role");
  if (noisegate_nodes === "host.create")
    requireSettings(expansions, "To create hosts", "noisegate_node_distro");

  // Task names are unique across the project, and another variant may also have a generator.
  const formatTaskName = (part: string): string => `${task_name}-${part}-${build_variant}`;
  const createPreamble = (more: object = {}): object[] => {
    const updates = Object.entries({ noisegate_name: getGateName(expansions), ...settings, ...more });
    return [
      { command: "expansions.update", params: { updates: updates.map(([key, value]) => ({ key, value })) } },
      { func: expansions.noisegate_checkout },
    ];
  };
  const getNodeFunctions = (shard: string): string[] => {
    if (noisegate_nodes === "stack") return ["noisegate start cluster"];
    return noisegate_nodes && clustered.includes(shard) ? ["noisegate create hosts"] : [];
  };
  const createCalls = (...functions: string[]): Call[] => functions.map((func) => ({ func }));

  const shards = plan.shards.map(({ name }) => ({
    name: formatTaskName(`shard-${name}`),
    must_have_test_results: true,
    commands: [
      ...createPreamble({ noisegate_shard: name }),
      ...createCalls(...expansions.noisegate_setup, ...getNodeFunctions(name), "noisegate measure shard"),
    ],
  }));
  // A project may give CLI patches no token, and they have no pull request.
  const mayBeAccepted = expansions.noisegate_accept && GATING_REQUESTERS.includes(expansions.requester);
  const gate = {
    name: formatTaskName("gate"),
    must_have_test_results: true,
    // Run regardless of the shards' status, so that a lost shard fails the gate instead of blocking it.
    depends_on: shards.map(({ name }) => ({ name, status: "*" })),
    commands: [
      ...createPreamble(),
      ...shards.map(({ name }) => ({ func: "noisegate fetch shard", vars: { noisegate_shard_task: name } })),
      ...createCalls(mayBeAccepted ? "noisegate gate and check label" : "noisegate gate", "noisegate attach"),
      ...(expansions.noisegate_comment && expansions.github_pr_number
        ? createCalls("noisegate comment")
        : []),
    ],
  };
  // Only a task group has its own teardown, which also runs after a failure or a timeout.
  const groups = (noisegate_nodes === "stack" ? shards : []).map(({ name }) => ({
    name: `${name}-group`,
    max_hosts: 1,
    tasks: [name],
    teardown_task: createCalls("noisegate stop cluster"),
  }));
  const placement = noisegate_distro ? { run_on: [noisegate_distro] } : {};
  const measuring = (groups.length > 0 ? groups : shards).map(({ name }) => ({ name, ...placement }));
  const gating = { name: gate.name, create_check_run: { path_to_outputs: CHECK_RUN } };
  return {
    tasks: [...shards, gate],
    task_groups: groups,
    buildvariants: [{ name: build_variant, tasks: [...measuring, gating] }],
  };
}
