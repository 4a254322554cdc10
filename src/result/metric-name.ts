import { truncateMiddle } from "../util/format.ts";
import type { Metric } from "./metric.ts";

const NAME_LENGTH = 120;

/** A harness's task for one benchmark: `go[store.BenchmarkGet]`, or `core[out/bench BM_Get]` with its program. */
const BENCHMARK_TASK = /^(?<definition>.*?)\[(?:(?<program>[\w./-]+) )?(?<benchmark>[^[\]]+)\]$/s;

/** Users' text. A benchmark that both the task and the metric name is named once. */
export function formatMetricName(metric: Pick<Metric, "task" | "name">): string {
  const { definition = "", program, benchmark } = BENCHMARK_TASK.exec(metric.task)?.groups ?? {};
  const repeats = benchmark !== undefined && metric.name.includes(benchmark) && !/^\w+=/.test(benchmark);
  const task = repeats ? definition + (program ? `[${program}]` : "") : metric.task;
  const name = truncateMiddle(metric.name, NAME_LENGTH);
  return task !== "" ? `${truncateMiddle(task, NAME_LENGTH)}: ${name}` : name;
}
