import { GetObjectCommand, PutObjectCommand, paginateListObjectsV2 } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import type { Aws } from "./aws.ts";
import { PREFIXES } from "./names.ts";
import type { Stack } from "./stack.ts";

/** The maximum number of bytes to read from an object, since nodes are untrusted and write these objects. */
const MAX_READ_BYTES = 32_768;

/** A run's prefix in the bucket. Nodes have no AWS permissions, and access it through presigned URLs. */
export class BootstrapStore {
  private readonly aws: Aws;
  private readonly bucket: string;
  private readonly runPrefix: string;

  constructor(aws: Aws, stack: Stack, run: string) {
    this.aws = aws;
    this.bucket = stack.bucket;
    this.runPrefix = `${PREFIXES.handOver}${run}/`;
  }

  async write(name: string, text: string): Promise<void> {
    await this.aws.s3.putObject({ ...this.getObjectLocation(name), Body: text });
  }

  async read(name: string): Promise<string> {
    const { Body } = await this.aws.s3.getObject({
      ...this.getObjectLocation(name),
      Range: `bytes=0-${MAX_READ_BYTES - 1}`,
    });
    return (await Body?.transformToString()) ?? "";
  }

  /** Returns the ETag of each object whose name starts with `prefix`. */
  async listVersions(prefix: string): Promise<Map<string, string | undefined>> {
    const versions = new Map<string, string | undefined>();
    const query = { Bucket: this.bucket, Prefix: this.runPrefix + prefix };
    for await (const page of paginateListObjectsV2({ client: this.aws.s3 }, query)) {
      for (const { Key = "", ETag } of page.Contents ?? [])
        versions.set(Key.slice(this.runPrefix.length), ETag);
    }
    return versions;
  }

  /** Creates presigned URLs that expire at `expires` (epoch milliseconds). Each allows one method on one object. */
  createPresignedUrls(expires: number): Record<"get" | "put", (name: string) => Promise<string>> {
    const signer = this.aws.createSigner();
    const options = { expiresIn: Math.max(1, Math.ceil((expires - Date.now()) / 1000)) };
    return {
      get: (name) => getSignedUrl(signer, new GetObjectCommand(this.getObjectLocation(name)), options),
      put: (name) => getSignedUrl(signer, new PutObjectCommand(this.getObjectLocation(name)), options),
    };
  }

  async clear(): Promise<void> {
    const names = [...(await this.listVersions("")).keys()];
    await Promise.all(names.map((name) => this.aws.s3.deleteObject(this.getObjectLocation(name))));
  }

  private getObjectLocation(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.runPrefix + name };
  }
}
