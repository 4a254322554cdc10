import { resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import type { VariantDefinition } from "../../config/study-schema.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import { UserError } from "../../util/errors.ts";

export interface Variant extends VariantDefinition {
  /** Absent in a study without variants. */
  readonly name?: string;
}

/** Variants that need the same hosts, on which their trials alternate. */
export type VariantGroup = readonly [Variant, ...Variant[]];

export interface VariantChoice {
  /** The names of the variants to measure, in order. Default: all in the config. */
  readonly variants?: readonly string[];
  readonly onEc2: boolean;
  readonly root: string;
}

export function chooseVariants({ study }: Config, { variants, onEc2, root }: VariantChoice): Variant[] {
  const known = Object.keys(study.variants);
  const chosen = [...new Set(variants?.length ? variants : known)].map((name) => {
    if (!known.includes(name)) {
      throw new UserError(
        `No variant is named "${name}". ${suggestAlternative(name, known, "Add it under `study.variants`.")}`,
      );
    }
    const variant = study.variants[name] as VariantDefinition;
    if (onEc2 && variant.inventory) {
      throw new UserError(
        `The variant ${name} has an inventory, and --ec2 starts its own hosts. Remove one of them.`,
      );
    }
    if (!onEc2 && (variant.ec2 || variant.tuning)) {
      throw new UserError(
        `The variant ${name} sets \`${variant.ec2 ? "ec2" : "tuning"}\`, which applies only to new EC2 clusters: a study never tunes your hosts. Add --ec2, or choose others with --variant.`,
      );
    }
    return { ...variant, name, inventory: variant.inventory && resolve(root, variant.inventory) };
  });
  return chosen.length > 0 ? chosen : [{ env: {} }];
}

export function groupBySharedHosts(variants: readonly Variant[]): VariantGroup[] {
  const getHostsKey = ({ inventory, ec2, tuning }: Variant): string =>
    JSON.stringify([inventory, ec2, tuning]);
  return [...Map.groupBy(variants, getHostsKey).values()];
}
