export { type CalibrateOptions, type CalibrationResult, calibrate } from "./commands/calibrate.ts";
export { type CompareOptions, compare } from "./commands/compare/compare.ts";
export { profile, type RunOptions, run } from "./commands/run.ts";
export { type BuildArtifactsOptions, buildArtifacts } from "./commands/shards/build.ts";
export { type GateOptions, gate } from "./commands/shards/gate.ts";
export { planShards, type ShardPlan } from "./commands/shards/plan-shards.ts";
export { renderHtml } from "./report/html/result-page.ts";
export { renderStudyHtml } from "./report/html/study-page.ts";
export { renderJunit } from "./report/junit.ts";
export { type MarkdownOptions, renderMarkdown } from "./report/markdown.ts";
export { renderTerminal } from "./report/terminal.ts";
export { readResult, writeResult } from "./result/file.ts";
export type { Round, Sample, Trial } from "./result/log.ts";
export type { Metric } from "./result/metric.ts";
export { exitCodeOf } from "./result/outcome.ts";
export type { Plan } from "./result/plan.ts";
export type { Profile } from "./result/profile.ts";
export type { Result } from "./result/result.ts";
export { type ChangePoint, findChangePoints } from "./stats/change-points.ts";
export { UserError } from "./util/errors.ts";
export { createProgress, type Progress } from "./util/progress.ts";
export { type Judgement, judge } from "./verdict/paired/judge.ts";

/** Starting and stopping EC2 clusters. The AWS clients are large, so they load only when this is called. */
export function loadEc2(): Promise<typeof import("./ec2/index.ts")> {
  return import("./ec2/index.ts");
}
export { studyFile } from "./commands/study/from-csv.ts";
export { studyGate } from "./commands/study/gate-rates.ts";
export { type StudyOptions, study } from "./commands/study/live.ts";
export type { Study } from "./commands/study/study.ts";
export { capacityOf } from "./stats/capacity.ts";
