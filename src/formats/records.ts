import * as z from "zod";

/** An object whose keys are users' names. `z.record` would drop one named `__proto__`. */
export function createRecordSchema<Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  return z
    .preprocess((json) => (isObject(json) ? new Map(Object.entries(json)) : json), z.map(z.string(), value))
    .transform((entries) => Object.fromEntries(entries));
}

export function isObject(json: unknown): json is Record<string, unknown> {
  return typeof json === "object" && json !== null && !Array.isArray(json);
}
