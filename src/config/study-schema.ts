import * as z from "zod";
import { ec2Schema } from "./ec2-schema.ts";
import { tuningProfileSchema } from "./tuning-schema.ts";
import { environmentSchema, percentSchema, scalarSchema } from "./values.ts";

const LEVEL = /^\s*(\d*\.?\d+(?:e[+-]?\d+)?)\s*([^\d\s,._].*?)?\s*$/i;

/** `20000` or `20000 MB/s`. */
export const levelSchema = scalarSchema
  .pipe(
    z.string().regex(LEVEL, "write a number with no commas or spaces in it, then perhaps a unit: 20000 MB/s"),
  )
  .transform((text) => {
    const [, value, unit = ""] = LEVEL.exec(text) ?? [];
    return { value: Number(value), unit };
  });
export type Level = z.output<typeof levelSchema>;

/** The same keys with no defaults, so that a variant changes only what it names. */
function createOverridesSchema<Shape extends Record<string, z.ZodType>>(shape: Shape) {
  const keys = Object.entries(shape).map(([key, schema]) => {
    const hasDefault = schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
    return [key, z.optional(hasDefault ? schema.unwrap() : schema)];
  });
  return z.strictObject(
    Object.fromEntries(keys) as { [Key in keyof Shape]: z.ZodOptional<z.ZodType<z.output<Shape[Key]>>> },
  );
}

const { instanceTypes, zones, tenancy, placementGroup, image, setup, volume } = ec2Schema.shape;

const variantSchema = z.strictObject({
  env: environmentSchema.default({}).describe("For every task, but not for the build"),
  dataFolder: z
    .string()
    .regex(/^\//, "write an absolute path")
    .optional()
    .describe("A directory on each host, under which DATA_DIR goes"),
  inventory: z.string().min(1).optional().describe("Its hosts, as a path from the repository's root"),
  ec2: createOverridesSchema({ instanceTypes, zones, tenancy, placementGroup, image, setup })
    .extend({ volume: createOverridesSchema(volume.unwrap().shape).optional() })
    .optional()
    .describe("What differs from the config's `ec2`"),
  tuning: createOverridesSchema(tuningProfileSchema.shape)
    .optional()
    .describe("On EC2, the settings that differ from `tuning`"),
  price: z.number().positive().optional().describe("Of one cluster, an hour. Default on EC2: the list price"),
});
export type VariantDefinition = z.output<typeof variantSchema>;

export const countSchema = z.int().min(1).max(1000);

export const studySchema = z
  .strictObject({
    trials: countSchema.default(5).describe("On each cluster"),
    clusters: countSchema.default(5).describe("For each variant. On one machine they are repeats"),
    goal: percentSchema.prefault("10%").describe("For (max - min) / median"),
    variants: z
      .record(
        z
          .string()
          .regex(/^[A-Za-z][\w.-]*$/, "start the name with a letter, and use letters, digits, dots, - and _"),
        z.preprocess((variant) => variant ?? {}, variantSchema),
      )
      .default({})
      .describe("Set-ups to compare. The first is the baseline"),
    needs: z
      .record(z.string(), levelSchema)
      .default({})
      .describe("By metric name or glob, the level that a variant must reach"),
  })
  .describe("For `noisegate study`");
export type StudySettings = z.output<typeof studySchema>;
