import { writeWholeFile } from "../util/write.ts";

export const JSON_OPTION = ["--json <file>", "write the report as JSON (- for standard output)"] as const;

/** Prints `text`, or the JSON instead if `jsonFile` is `-`, and writes `jsonFile`. */
export async function emitHostReport(
  report: object,
  text: string,
  jsonFile: string | undefined,
): Promise<void> {
  const json = `${JSON.stringify(report, null, 2)}\n`;
  process.stdout.write(jsonFile === "-" ? json : `${text}\n`);
  if (jsonFile && jsonFile !== "-") await writeWholeFile(jsonFile, json);
}
