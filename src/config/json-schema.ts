import * as z from "zod";
import { configSchema } from "./schema.ts";

/** Creates the JSON Schema for editors, in draft 7, which their YAML support reads. */
export function createConfigJsonSchema(): object {
  return { ...z.toJSONSchema(configSchema, { io: "input", target: "draft-7" }), title: "Noisegate config" };
}
