import { type Document, type Node, parse, parseDocument } from "yaml";
import { suggestConfig } from "../../config/suggest-config.ts";
import type { CalibrationResult } from "../calibrate.ts";
import type { Proposal } from "./kind.ts";
import template from "./template.yml?raw";

const UNFOLDED = { lineWidth: 0 };

export function renderConfig({ build, tasks }: Proposal, budget: number | undefined): string {
  const config: Document = parseDocument(template);
  if (budget !== undefined) config.set("budget", `${budget}s`);
  if (build.length > 0)
    config.set("build", config.createNode(build.length > 1 ? `${build.join("\n")}\n` : build[0]));
  else config.delete("build");
  config.set("tasks", config.createNode({}));
  for (const { name, definition, comment } of tasks) {
    const stem = name.replace(/[^\w-]+/g, "-");
    let key = stem;
    for (let copy = 2; config.hasIn(["tasks", key]); copy++) key = `${stem}-${copy}`;
    const node: Node = config.createNode(definition);
    node.commentBefore = comment && ` ${comment}`;
    config.setIn(["tasks", key], node);
  }
  return config.toString(UNFOLDED);
}

/** Returns the config `text` with the thresholds that a calibration proposes. */
export function addThresholds(text: string, { plan, metrics }: CalibrationResult): string {
  const needs = metrics.map(({ task, name, proposed }) => ({ task, name, needs: { threshold: proposed } }));
  const { tasks } = parse(suggestConfig({ plan }, needs) ?? "tasks: {}");
  const config = parseDocument(text);
  for (const [task, proposed] of Object.entries<{ metrics: object }>(tasks))
    config.setIn(["tasks", task, "metrics"], config.createNode(proposed.metrics));
  return config.toString(UNFOLDED);
}
