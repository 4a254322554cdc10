import { realpath } from "node:fs/promises";
import { UserError } from "../../util/errors.ts";

/** Throws if one of `outputs` is among `inputs`: `--json base.json` would overwrite the saved samples. */
export async function refuseOverwrite(
  inputs: readonly string[],
  outputs: readonly (string | undefined)[],
): Promise<void> {
  const resolvePath = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);
  for (const output of outputs) {
    const target = output === undefined ? undefined : await resolvePath(output);
    if (target === undefined || !(await Promise.all(inputs.map(resolvePath))).includes(target)) continue;
    throw new UserError(
      `${output} is among the files to read, and a report would replace it. Write the report elsewhere.`,
    );
  }
}
