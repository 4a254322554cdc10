import { onTestFinished } from "vitest";
import { createNetwork } from "../network.ts";
import { startAws } from "./moto.ts";
import { createSandboxedNodes } from "./sandboxed-nodes.ts";

/** The EC2 fakes, with capacity for this many booting nodes. They are removed when the test ends. */
export async function startNodes(count: number) {
  const network = await createNetwork(count);
  const nodes = createSandboxedNodes(network);
  // Clusters launch at once, and each node must take a host of its own.
  let last = Promise.resolve();
  const launchSerially = (instance) => {
    last = last.then(() => nodes.launch(instance));
    return last;
  };
  const aws = await startAws({ host: network.address, nodes: { ...nodes, launch: launchSerially } });
  onTestFinished(() => aws.close().then(network.close));
  return { aws, network, nodes };
}
