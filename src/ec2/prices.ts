import * as z from "zod";
import { ROOT_VOLUME } from "../config/ec2-constants.ts";
import type { Ec2Settings } from "../config/ec2-schema.ts";
import type { Aws } from "./aws.ts";
import type { Stack } from "./stack.ts";

/** The hourly fee in USD for each region in which any dedicated instance runs. */
export const DEDICATED_FEE = 2;
export const PRICE_SOURCE =
  "on-demand instance prices from the AWS Price List API; volumes, addresses and the dedicated-tenancy fee at us-east-1 list prices";

const HOURS_PER_MONTH = 730;
const ADDRESS_USD_PER_HOUR = 0.005;
const MONTHLY = {
  io2: { gib: 0.125, iops: 0.065, freeIops: 0 },
  gp3: { gib: 0.08, iops: 0.005, freeIops: 3000 },
};
const MONTHLY_ROOT = ROOT_VOLUME.size * MONTHLY.gp3.gib + (ROOT_VOLUME.throughput - 125) * 0.04;

/** The on-demand price in USD of one vCPU for an hour, on shared tenancy in us-east-1, by instance family. */
const VCPU_LIST_PRICES = new Map([
  ["c6i", 0.0425],
  ["c7i", 0.044625],
  ["m7i", 0.0504],
  ["c7g", 0.03625],
  ["c8g", 0.03988],
]);
const VCPUS_PER_XLARGE = 4;
const DEDICATED_PRICE_FACTOR = 1.1;

const rateSchema = z.object({ pricePerUnit: z.object({ USD: z.coerce.number() }) });
const productSchema = z.object({
  terms: z.object({
    OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), rateSchema) })),
  }),
});

/** Returns the hourly price in USD of a node with its volumes and address, or undefined if the lookup fails. */
export async function fetchNodePrice(
  aws: Aws,
  stack: Stack,
  type: string,
  { tenancy, volume }: Ec2Settings,
): Promise<number | undefined> {
  const instance = await fetchInstancePrice(aws, {
    regionCode: stack.region,
    instanceType: type,
    tenancy: tenancy === "dedicated" ? "Dedicated" : "Shared",
    operatingSystem: "Linux",
    preInstalledSw: "NA",
    capacitystatus: "Used",
    operation: "RunInstances",
  }).catch(() => undefined);
  return instance === undefined ? undefined : instance + getAttachmentPrice(volume, stack.publicAddresses);
}

/** Approximates `fetchNodePrice` for the first of `instanceTypes`. Undefined for a type with no built-in price. */
export function getListPrice({ instanceTypes, tenancy, volume }: Ec2Settings): number | undefined {
  const [, family = "", multiple] = /^(\w+)\.(\d*)xlarge$/.exec(String(instanceTypes[0])) ?? [];
  const vcpuPrice = VCPU_LIST_PRICES.get(family);
  if (vcpuPrice === undefined) return undefined;
  const sharedPrice = vcpuPrice * VCPUS_PER_XLARGE * Number(multiple || 1);
  return (
    sharedPrice * (tenancy === "dedicated" ? DEDICATED_PRICE_FACTOR : 1) + getAttachmentPrice(volume, true)
  );
}

/** The hourly price in USD of a node's volumes and address. */
function getAttachmentPrice(volume: Ec2Settings["volume"], hasPublicAddress: boolean): number {
  const rates = MONTHLY[volume.type];
  const volumes = MONTHLY_ROOT + volume.size * rates.gib + (volume.iops - rates.freeIops) * rates.iops;
  return volumes / HOURS_PER_MONTH + (hasPublicAddress ? ADDRESS_USD_PER_HOUR : 0);
}

async function fetchInstancePrice(
  { pricing }: Aws,
  terms: Record<string, string>,
): Promise<number | undefined> {
  const { PriceList: products = [] } = await pricing.getProducts({
    ServiceCode: "AmazonEC2",
    Filters: Object.entries(terms).map(([Field, Value]) => ({ Type: "TERM_MATCH", Field, Value })),
  });
  return (products as unknown[])
    .flatMap((text) => Object.values(productSchema.parse(JSON.parse(String(text))).terms.OnDemand))
    .flatMap((term) => Object.values(term.priceDimensions))
    .map((rate) => rate.pricePerUnit.USD)
    .find((usd) => usd > 0);
}
