import * as z from "zod";
import {
  commandSchema,
  createListSchema,
  durationSchema,
  environmentSchema,
  nameSchema,
  regexSchema,
  variableSchema,
} from "./values.ts";

const readySchema = z
  .strictObject({
    http: z.string().startsWith("/").optional().describe("A path on $PORT that answers 2xx"),
    log: regexSchema.optional().describe("A regular expression that a line of its output matches"),
    run: commandSchema.optional().describe("A command that succeeds"),
    timeout: durationSchema.prefault("2m"),
  })
  .describe(
    "When the service is ready. Every probe given must hold; with none, $PORT must accept a connection",
  );

export const serviceSchema = z.strictObject({
  run: commandSchema.describe(
    "Starts the server in the foreground, on $HOST and $PORT, with its data in $DATA_DIR",
  ),
  on: nameSchema.optional().describe("The role whose nodes each run one. Default: the driver"),
  after: createListSchema(nameSchema).default([]).describe("Services that must be ready first"),
  ready: readySchema.prefault({}),
  seed: commandSchema.optional().describe("Fills $DATA_DIR once a side and node; each trial gets a copy"),
  init: commandSchema
    .optional()
    .describe("Runs on the driver each trial, once all of this service's nodes are ready"),
  ports: createListSchema(variableSchema).default([]).describe("Variables that each get one more free port"),
  forbid: createListSchema(regexSchema)
    .default([])
    .describe("Log lines that fail the trial once the load has begun"),
  stopTimeout: durationSchema.prefault("3s").describe("How long it has between SIGTERM and SIGKILL"),
  generatesLoad: z
    .boolean()
    .default(false)
    .describe("Whether it is the load generator, which `run` only instructs, and not the system under test"),
  env: environmentSchema.default({}),
});
export type Service = z.output<typeof serviceSchema>;
