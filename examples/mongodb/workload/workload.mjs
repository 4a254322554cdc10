import assert from "node:assert/strict";
import { connect } from "./connect.mjs";

const BATCH_SIZE = 100;
const NOTES = "x".repeat(200);

/** One thread level's load. It has its own collection, so that thread levels can share the servers. */
export class Workload {
  #documentCount = 0;
  #operationCount = 0;

  constructor(client, threadCount) {
    this.client = client;
    this.threadCount = threadCount;
    this.accounts = client.db("bench").collection(`accounts${threadCount}`);
  }

  /** Opens the connections and creates the collection, which no burst should pay for. */
  static async open(addresses, threadCount) {
    const client = await connect(addresses, { minPoolSize: threadCount, maxPoolSize: threadCount });
    const workload = new Workload(client, threadCount);
    const { accounts } = workload;
    const admin = client.db("admin");
    const isRouter = (await admin.command({ hello: 1 })).msg === "isdbgrid";
    if (isRouter) await admin.command({ shardCollection: accounts.namespace, key: { _id: "hashed" } });
    else await client.db("bench").createCollection(accounts.collectionName);
    await Promise.all(Array.from({ length: threadCount }, () => admin.command({ ping: 1 })));
    return workload;
  }

  /** Inserts `count` more documents in batches. Like the other phases, returns metrics in Noisegate's own format. */
  async insertDocuments(count) {
    const firstId = this.#documentCount;
    this.#documentCount += count;
    const { seconds } = await this.#repeatConcurrently(
      (batch) => batch * BATCH_SIZE < count,
      (batch) => this.#insertBatch(firstId + batch * BATCH_SIZE),
    );
    return [{ name: "insert", value: count / seconds, unit: "docs/s", better: "higher", count }];
  }

  async buildIndex() {
    await this.accounts.dropIndexes();
    const value = await measureSeconds(() => this.accounts.createIndex({ email: 1 }));
    return [{ name: "index build", value, unit: "s" }];
  }

  async readAndUpdate(durationSeconds) {
    const end = performance.now() + durationSeconds * 1000;
    const { stepCount, seconds, latencies } = await this.#repeatConcurrently(
      () => performance.now() < end,
      () => this.#readOrUpdate(this.#operationCount++),
    );
    return [
      { name: "mixed", value: stepCount / seconds, unit: "ops/s", count: stepCount },
      { name: "mixed", latencies, unit: "ms" },
    ];
  }

  /** A server that loses writes must not pass for a fast one. */
  async verifyDocumentCount() {
    const storedCount = await this.accounts.countDocuments({}, { readConcern: { level: "majority" } });
    assert.equal(storedCount, this.#documentCount);
  }

  close() {
    return this.client.close();
  }

  /** Repeats `step` in each thread, with an increasing index, while `hasMore` returns true. */
  async #repeatConcurrently(hasMore, step) {
    const latencies = [];
    let stepCount = 0;
    const runThread = async () => {
      while (hasMore(stepCount)) latencies.push(1000 * (await measureSeconds(() => step(stepCount++))));
    };
    const seconds = await measureSeconds(() =>
      Promise.all(Array.from({ length: this.threadCount }, runThread)),
    );
    return { stepCount, seconds, latencies };
  }

  #insertBatch(firstId) {
    const length = Math.min(BATCH_SIZE, this.#documentCount - firstId);
    const documents = Array.from({ length }, (_, index) => {
      const _id = firstId + index;
      return { _id, email: `user${_id}@example.com`, visits: 0, notes: NOTES };
    });
    return this.accounts.insertMany(documents, { ordered: false });
  }

  async #readOrUpdate(operationIndex) {
    // Scatters consecutive operations, the same way in every trial.
    const _id = (operationIndex * 7919) % this.#documentCount;
    const isFound =
      operationIndex % 2 === 0
        ? await this.accounts.findOne({ email: `user${_id}@example.com` })
        : (await this.accounts.updateOne({ _id }, { $inc: { visits: 1 } })).modifiedCount;
    if (!isFound) throw new Error(`Account ${_id} is missing.`);
  }
}

async function measureSeconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}
