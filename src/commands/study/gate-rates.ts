import { toFailure } from "../../result/failure.ts";
import { formatMetricName } from "../../result/metric-name.ts";
import { Redactor } from "../../result/redact.ts";
import type { Result } from "../../result/result.ts";
import { estimateRate } from "../../stats/estimates.ts";
import { type RunOptions, run } from "../run.ts";
import { analyzeStudy } from "./analysis.ts";
import { sumCosts } from "./cluster-provider.ts";
import { quoteStudy, type StudyOptions } from "./live.ts";
import type { GateRates, Study } from "./study.ts";

/** Runs the real gate on unchanged code, built separately for each side. The first error ends it. */
export async function studyGate(runs: number, options: StudyOptions = {}): Promise<Study> {
  const { cloud, progress, seed, logs } = options;
  const runGate = (runOptions: RunOptions): Promise<Result> =>
    cloud ? cloud.runGate(runOptions) : run(runOptions);
  if (cloud) for (const line of await quoteStudy(options, runs)) progress?.step(line);
  const results: Result[] = [];
  let error: Study["error"];
  while (results.length < runs && !error) {
    const runNumber = results.length + 1;
    try {
      const result = await runGate({
        ...options,
        unchanged: true,
        seed: seed === undefined ? undefined : seed + runNumber,
        logs: logs && `${logs}/run-${runNumber}`,
      });
      error = result.error;
      if (!error) results.push(result);
      progress?.step(`Run ${runNumber} of ${runs}: ${result.verdict}`);
    } catch (thrown) {
      error = new Redactor(options.secrets).redactFailure(toFailure(thrown));
    }
  }
  const costs = results.flatMap(({ cost }) => cost ?? []);
  return {
    ...analyzeStudy([], new Map(), {}),
    subject: results[0]?.sides?.patch,
    gate: results.length > 0 ? computeRates(results) : undefined,
    notes: [...new Set(results.flatMap(({ notes }) => notes))],
    cost: costs.length > 0 ? sumCosts(costs) : undefined,
    error,
  };
}

function computeRates(results: readonly Result[]): GateRates {
  const countVerdicts = (items: readonly { verdict: string }[], expected: string): number =>
    items.filter(({ verdict }) => verdict === expected).length;
  const gating = results.flatMap(({ metrics }) => metrics.filter(({ gates }) => gates));
  return {
    runs: results.map(({ verdict, seconds, plan }) => ({ verdict, seconds, seed: plan?.seed })),
    falseAlarms: estimateRate(countVerdicts(results, "regression"), results.length),
    inconclusive: estimateRate(countVerdicts(results, "inconclusive"), results.length),
    metrics: [...Map.groupBy(gating, formatMetricName)]
      .map(([name, metrics]) => ({
        name,
        falseAlarms: countVerdicts(metrics, "regression"),
        inconclusive: countVerdicts(metrics, "inconclusive"),
      }))
      .filter(({ falseAlarms, inconclusive }) => falseAlarms + inconclusive > 0),
  };
}
