import { MongoClient } from "mongodb";

/** Retries are off, so that an error fails the trial and is not hidden in its numbers. */
export function connect(addresses, options = {}) {
  return MongoClient.connect(`mongodb://${addresses}`, {
    retryReads: false,
    retryWrites: false,
    writeConcern: { w: "majority" },
    ...options,
  });
}
