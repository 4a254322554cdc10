import { createPrefixedStore, type Store } from "../commands/history/stores/store.ts";
import type { Aws } from "./aws.ts";
import { PREFIXES } from "./names.ts";

/** Loads the AWS clients on first use. Without `aws`, credentials come from the SDK's default chain. */
export async function openBucketStore(bucket: string, prefix: string, aws?: Aws): Promise<Store> {
  const { s3 } = aws ?? (await import("./aws.ts")).connectAws();
  const { createBucketStore } = await import("./bucket-store.ts");
  return createPrefixedStore(createBucketStore(s3, bucket), prefix || PREFIXES.history.slice(0, -1));
}
