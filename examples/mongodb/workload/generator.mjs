// The load generator. It runs as a service, so that a burst pays for no Node start-up, JIT warm-up or connection.
// An error ends the process, which fails the trial.
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { Workload } from "./workload.mjs";

let workload;

const STEPS = {
  async setup(threadCount) {
    await workload?.close();
    workload = await Workload.open(process.argv[2], threadCount);
  },
  // A burst runs one phase, so that the two sides measure each metric as close in time as possible.
  burst(_, documentCount, seconds, burstIndex, burstCount) {
    const insertBursts = Math.floor(burstCount / 2);
    if (burstIndex < insertBursts) return workload.insertDocuments(documentCount);
    if (burstIndex < insertBursts + Math.ceil(burstCount / 10)) return workload.buildIndex();
    return workload.readAndUpdate(seconds);
  },
  check: () => workload.verifyDocumentCount(),
};

createServer((socket) => {
  createInterface({ input: socket }).once("line", async (line) => {
    const [step, ...parameters] = line.split(" ");
    const metrics = await STEPS[step](...parameters.map(Number));
    socket.end(`${JSON.stringify(metrics ?? [])}\n`);
  });
}).listen(process.env.PORT, process.env.HOST);
