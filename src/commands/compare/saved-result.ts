import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { text } from "node:stream/consumers";
import type { Reading } from "../../formats/reader.ts";
import type { Role } from "../../result/log.ts";
import type { Result } from "../../result/result.ts";
import { UserError } from "../../util/errors.ts";

export function isSavedResult(content: string): boolean {
  return /^\s*\{/.test(content) && /"noisegate"\s*:\s*"/.test(content) && /"verdict"\s*:/.test(content);
}

/** The fields that identify a result precede its samples, and so lie within this many bytes. */
const HEADER_BYTES = 1024;

/** Whether `path` is a regular file that starts like a result. It may be too large to read as one string. */
export async function isSavedResultFile(path: string): Promise<boolean> {
  const header = await stat(path)
    .then((stats) => (stats.isFile() ? text(createReadStream(path, { end: HEADER_BYTES })) : ""))
    .catch(() => "");
  return isSavedResult(header);
}

/** Returns a saved result's patch samples, by task. */
export function getPatchReadings({ metrics, rounds, error }: Result, source: string): Map<string, Reading[]> {
  if (error) throw new UserError(`${source} records a run that failed: ${error.message}`);
  const roles = new Map<string, Role>();
  for (const { task, trials } of rounds) {
    for (const { name, role } of trials.flatMap(({ samples }) => samples))
      roles.set(`${task}\n${name}`, role);
  }
  const tasks = new Map<string, Reading[]>();
  for (const { task, name, unit, better, gates, samples } of metrics) {
    const isSuccess = roles.get(`${task}\n${name}`) === "success";
    const role = gates ? (isSuccess ? "success" : "primary") : "secondary";
    const readings = tasks.get(task) ?? [];
    for (const value of samples.patch) readings.push({ name, value, unit, better, role });
    if (readings.length > 0) tasks.set(task, readings);
  }
  if (tasks.size === 0)
    throw new UserError(`${source} holds no samples. Give the result of a run that measured.`);
  return tasks;
}
