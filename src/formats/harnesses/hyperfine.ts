import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";
import { createRecordSchema } from "../records.ts";

const resultSchema = z.object({
  command: z.string(),
  mean: z.number(),
  user: z.number().optional(),
  system: z.number().optional(),
  times: z.array(z.number()).min(1).optional(),
  memory_usage_byte: z.array(z.number()).optional(),
  /** Null where a signal ended the command. */
  exit_codes: z.array(z.number().nullable()).default([]),
  parameters: createRecordSchema(z.string()).default({}),
});
type Results = readonly z.infer<typeof resultSchema>[];

const SIGNATURE = /"(?:times|exit_codes)"\s*:\s*\[/;

/** hyperfine exports all results so far after each command, so a pipe receives the earlier results again. */
function isInterim(results: Results, next: Results): boolean {
  return results.length < next.length && isDeepStrictEqual(results, next.slice(0, results.length));
}

function readResults(results: Results): Reading[] {
  const benchmarks = results.map((result) => {
    const { command, exit_codes: codes } = result;
    const failures = codes.filter((code) => code !== 0).length;
    if (failures > 0)
      throw createBenchmarkError(command, `${failures} of its ${codes.length} runs did not exit with 0.`);
    return attachParameters(result.parameters, [
      ...createPrimaryReadings(command, result.times ?? result.mean, "s"),
      ...createSecondaryReadings(`${command} user`, result.user, "s"),
      ...createSecondaryReadings(`${command} system`, result.system, "s"),
      ...createSecondaryReadings(`${command} memory`, result.memory_usage_byte, "B", "lower"),
    ]);
  });
  // One command may be listed twice, each time with its own --prepare.
  return separateDuplicates(benchmarks);
}

export const hyperfineReader: Reader = {
  name: "hyperfine",
  usage: "Run it with --export-json FILE, and read that file.",
  detects: (text) => SIGNATURE.test(text) && text.includes('"command"'),
  read: (text) =>
    readDocuments(text, SIGNATURE, z.object({ results: z.array(resultSchema) }))
      .map(({ results }) => results)
      .filter((results, index, all) => !isInterim(results, all[index + 1] ?? []))
      .flatMap(readResults),
};
