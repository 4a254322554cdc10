import { createBirpc } from "birpc";
import { Agent } from "./agent.ts";
import { createLineChannel, startHeartbeat } from "./channel.ts";

const agent = new Agent();
let isShuttingDown = false;

/** Terminates every job before the agent exits. */
function shutDown(): void {
  if (!isShuttingDown) agent.close().finally(() => process.exit());
  isShuttingDown = true;
}

createBirpc(agent, { ...createLineChannel(process.stdin, process.stdout), bind: "functions" });
process.stdin.on("close", shutDown);
process.stdout.on("error", shutDown);
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, shutDown);

// A network partition does not close stdin, so a remote agent detects it by a heartbeat timeout.
if (process.argv.includes("--remote")) {
  process.stderr.on("error", shutDown);
  startHeartbeat(process.stdin, process.stdout, {
    onTimeout(seconds) {
      process.stderr.write(`The agent received no heartbeat for ${seconds} s, and terminated its jobs.\n`);
      shutDown();
    },
  });
}
