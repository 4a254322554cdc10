import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { glob } from "tinyglobby";
import type { Configs } from "../../experiment/plan/policy.ts";
import { requireRulesMatch } from "../../experiment/plan/rule-check.ts";
import { createCombinedPlan, scheduleShards } from "../../experiment/plan/shards.ts";
import { Session, type SessionOptions } from "../../experiment/session.ts";
import { createResult } from "../../result/create-result.ts";
import { toFailure } from "../../result/failure.ts";
import { readResult } from "../../result/file.ts";
import type { Result } from "../../result/result.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { formatRunCommand } from "../run.ts";
import { type Merged, mergeShards } from "./merge.ts";

export interface GateOptions extends SessionOptions {
  /** The shards' result files, or directories of them. A path that does not exist is ignored. */
  readonly results: readonly string[];
  /** Error messages from the CI system, such as for a failed job. Any entry makes the verdict `error`. */
  readonly jobFailures?: readonly string[];
}

/**
 * Merges the shards' results into one, under the base's policy by default. It runs none of the patch's code.
 */
export async function gate(options: GateOptions): Promise<Result> {
  const errors = [...(options.jobFailures ?? [])];
  const results: Result[] = [];
  for (const file of (await Promise.all(options.results.map(listResultFiles))).flat()) {
    await readResult(file).then(
      (result) => results.push(result),
      (error) => errors.push(getErrorMessage(error)),
    );
  }
  const session = new Session({ ...options, policy: options.policy ?? "base" });
  const merged = await session.run(async () => {
    const change = await session.resolve();
    const sides = { base: change.sources.base.info, patch: change.sources.patch.info };
    const shards = await scheduleShards(change, options);
    const plan = createCombinedPlan(shards, change.configs, options);
    const outcome = mergeShards({ sides, shards, plan }, results, errors);
    return shards.some(({ split }) => split) ? checkRules(outcome, change.configs) : outcome;
  });
  const { tasks, tags, config } = options;
  return createResult(
    {
      startedAt: new Date(results.map(({ startedAt }) => startedAt).sort()[0] ?? Date.now()),
      seconds: Math.max(0, ...results.map(({ seconds }) => seconds)),
      sides: session.sides,
      ...merged,
      notes: [...session.notes, ...merged.notes],
      command: formatRunCommand({ tasks, tags, config }, session.sides, merged),
    },
    session.redactor,
  );
}

/** No part of a split sees all of a harness's metrics, so only the gate can find a rule that matches none. */
function checkRules(merged: Merged, configs: Configs): Merged {
  try {
    if (merged.plan && !merged.error) requireRulesMatch(configs, merged.plan, merged.rounds);
    return merged;
  } catch (error) {
    return { ...merged, verdict: "error", error: toFailure(error) };
  }
}

async function listResultFiles(path: string): Promise<string[]> {
  if (!existsSync(path)) return [];
  if (!(await stat(path)).isDirectory()) return [path];
  return (await glob("**/*.json", { cwd: path, absolute: true, followSymbolicLinks: false })).sort();
}
