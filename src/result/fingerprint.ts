import * as z from "zod";

const settingStateSchema = z.enum(["applied", "off", "unsupported", "failed", "pending-reboot"]);
export type SettingState = z.infer<typeof settingStateSchema>;

/** A host's hardware and configuration, read from its files. Unavailable fields are omitted. */
export const fingerprintSchema = z.object({
  cpu: z.string(),
  cpus: z.int(),
  memoryBytes: z.number(),
  kernel: z.string(),
  microcode: z.string().optional(),
  image: z.string().optional(),
  instanceType: z.string().optional(),
  zone: z.string().optional(),
  /** Whether `noisegate tune` has run on it. */
  tuned: z.boolean().optional(),
  /** The state of each tuning setting. */
  knobs: z.record(z.string(), settingStateSchema),
  /**
   * For each tuning setting with options, the options that its state was checked against, such as
   * `mode=never`.
   */
  knobOptions: z.record(z.string(), z.string()).optional(),
});
export type Fingerprint = z.infer<typeof fingerprintSchema>;
