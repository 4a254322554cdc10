import * as z from "zod";
import { DEFAULT_VOLUME } from "./ec2-constants.ts";
import { commandSchema, createListSchema, durationSchema } from "./values.ts";

const volumeSchema = z
  .strictObject({
    type: z.enum(["io2", "gp3"]).default(DEFAULT_VOLUME.type),
    size: z.int().min(4).default(DEFAULT_VOLUME.size).describe("In GiB"),
    iops: z.int().min(3000).default(DEFAULT_VOLUME.iops),
  })
  .refine(({ size, iops }) => iops <= size * 500, "allow a GiB of `size` for every 500 `iops`");

export const ec2Schema = z.strictObject({
  instanceTypes: createListSchema(
    z.string().regex(/^[a-z][a-z0-9-]*\.[a-z0-9-]+$/, "write a type such as c7i.8xlarge"),
  )
    .refine((types) => types.length > 0, "name at least one type")
    .default(["c7i.8xlarge", "c6i.8xlarge"])
    .describe("Tried in order. Every node of a cluster has the same type"),
  zones: createListSchema(z.string()).default([]).describe("Default: every zone of the stack"),
  tenancy: z.enum(["dedicated", "shared"]).default("dedicated"),
  placementGroup: z.boolean().default(true).describe("Whether the nodes share a cluster placement group"),
  image: z
    .string()
    .regex(
      /^(ami-[0-9a-f]+|\/[\w./-]+)$/,
      "write an image id, or the path of an SSM parameter that holds one",
    )
    .optional()
    .describe("Default: the stack's series of Amazon Linux"),
  setup: commandSchema.optional().describe("A bash script that each node runs as root before it is tuned"),
  volume: volumeSchema.prefault({}).describe("Each node's data volume"),
  maxNodes: z
    .int()
    .positive()
    .default(16)
    .describe("The maximum number of nodes that a run starts, drivers included"),
  maxMinutes: z
    .int()
    .min(10)
    .default(120)
    .describe("Nodes terminate unconditionally this long after their launch"),
  bootTimeout: durationSchema
    // Presigned URLs expire with the role session that signed them, which lasts an hour.
    .refine((seconds) => seconds <= 3000, "write at most 50m, and bake slow set-up into an image")
    .prefault("25m"),
  queueTimeout: durationSchema.prefault("2h").describe("The maximum wait for capacity under the stack's cap"),
});
export type Ec2Settings = z.output<typeof ec2Schema>;
