import { paginateListObjectsV2, type S3, S3ServiceException } from "@aws-sdk/client-s3";
import pRetry from "p-retry";
import { readFiles, type Store } from "../commands/history/stores/store.ts";

function getHttpStatus(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

export function createBucketStore(client: S3, Bucket: string): Store {
  const downloadObject = async (Key: string): Promise<Uint8Array> => {
    const { Body } = await client.getObject({ Bucket, Key });
    return (await Body?.transformToByteArray()) ?? new Uint8Array();
  };
  return {
    async add(files) {
      for (const { path, bytes } of files) {
        const uploadObject = (): Promise<unknown> =>
          client.putObject({ Bucket, Key: path, Body: bytes, IfNoneMatch: "*" });
        // S3 returns 409 during a concurrent write to the key, and 412 if the key exists.
        await pRetry(uploadObject, {
          retries: 4,
          shouldRetry: ({ error }) => getHttpStatus(error) === 409,
        }).catch((error) => {
          if (getHttpStatus(error) !== 412) throw error;
        });
      }
    },
    async *read(directory) {
      for await (const { Contents = [] } of paginateListObjectsV2(
        { client },
        { Bucket, Prefix: `${directory}/` },
      )) {
        yield* readFiles(
          Contents.flatMap(({ Key }) => Key ?? []),
          downloadObject,
        );
      }
    },
  };
}
