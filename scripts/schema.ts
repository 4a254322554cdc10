import { writeFile } from "node:fs/promises";
import { createConfigJsonSchema } from "../src/config/json-schema.ts";

await writeFile("noisegate.schema.json", `${JSON.stringify(createConfigJsonSchema(), null, 2)}\n`);
