import parseDuration from "parse-duration";
import * as z from "zod";
import type { Quantity } from "../result/plan.ts";

const PERCENT = /^\s*\d*[.,]?\d+\s*%\s*$/;
const PERCENT_HELP = "write a percentage above zero with its sign, such as 5%";

/** "5%" becomes 0.05. A bare number is refused, since 0.5 could mean 0.5% or 50%. */
export const percentSchema = z
  .string(PERCENT_HELP)
  .regex(PERCENT, PERCENT_HELP)
  .transform((text) => Number.parseFloat(text.replace(",", ".")) / 100)
  .refine((fraction) => fraction > 0, PERCENT_HELP);

const QUANTITY = /^\s*(\d*\.?\d+)\s*([A-Za-zµμ%][A-Za-z/ ]*?)?\s*$/;
const QUANTITY_HELP = "write a number with its unit, such as 250kB or 40ms";

function parseQuantity(text: string): Quantity {
  const [, value, unit = ""] = QUANTITY.exec(text) ?? [];
  return { value: Number(value), unit };
}

/** "250kB" becomes `{ value: 250, unit: "kB" }`. A bare number has an empty unit. */
export const limitSchema = z
  .union([z.number().nonnegative(), z.string().regex(QUANTITY, QUANTITY_HELP)], QUANTITY_HELP)
  .transform((limit) => (typeof limit === "number" ? { value: limit, unit: "" } : parseQuantity(limit)));

const THRESHOLD = /^\s*(?:\d*[.,]?\d+\s*%|\d*\.?\d+\s*[A-Za-zµμ][A-Za-z/ ]*)\s*$/;
const THRESHOLD_HELP = `${PERCENT_HELP}, or a difference with its unit, such as 10kB`;

/** A percentage becomes a fraction, and any other amount a quantity. */
export const metricThresholdSchema = z
  .string(THRESHOLD_HELP)
  .regex(THRESHOLD, THRESHOLD_HELP)
  .refine((text) => /[1-9]/.test(text), THRESHOLD_HELP)
  .transform((text) => (PERCENT.test(text) ? percentSchema.parse(text) : parseQuantity(text)));

const DURATION = /^\s*(\d*\.?\d+\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?)\s*)+$/;
const DURATION_HELP = "write a time of at most 24 days with its unit, such as 500ms, 90s, 10m or 1h30m";
/** Node's timers fire immediately for a longer delay. */
const MAX_DURATION_SECONDS = 24 * 24 * 3600;

/** "10m" becomes 600 seconds. */
export const durationSchema = z
  .string(DURATION_HELP)
  .regex(DURATION, DURATION_HELP)
  .transform((text) => parseDuration(text, "s") ?? 0)
  .refine((seconds) => seconds > 0 && seconds <= MAX_DURATION_SECONDS, DURATION_HELP);

/** YAML parses `4` and `true` as a number and a boolean, but a shell needs strings. */
export const scalarSchema = z
  .union([z.string(), z.number(), z.boolean()], "write one value, in quotes if it holds a colon or a brace")
  .transform(String);

export const commandSchema = scalarSchema.refine((text) => text.trim() !== "", "write a shell command");

export const nameSchema = z
  .string()
  .regex(/^[A-Za-z][\w-]*$/, "start the name with a letter, and use only letters, digits, - and _");

export const variableSchema = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, "this names an environment variable: use only letters, digits and _");

/**
 * Values are not expanded, so `$PWD` is rejected: taken literally, `LD_LIBRARY_PATH: $PWD/lib` would make
 * both sides load the system's library.
 */
export const environmentSchema = z
  .record(variableSchema, scalarSchema)
  .check(({ value: variables, issues }) => {
    for (const [name, value] of Object.entries(variables)) {
      const used = Array.from(String(value).matchAll(/\$\{?(\w+)/g), ([, variable]) => variable).find(
        (variable) => variable === name || variable === "PWD",
      );
      if (used === undefined) continue;
      const message = `$${used} is not expanded here: put \`export ${name}="${value}"\` in the command instead`;
      issues.push({ code: "custom", input: value, path: [name], message });
    }
  });

export const regexSchema = z.string().check((context) => {
  try {
    new RegExp(context.value);
  } catch (error) {
    context.issues.push({ code: "custom", input: context.value, message: (error as Error).message });
  }
});

/** Creates a schema that accepts one `item` or a list of them, and always outputs a list. */
export function createListSchema<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.union([z.array(item), item.transform((one) => [one])]);
}
