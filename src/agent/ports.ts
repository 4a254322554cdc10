import { randomInt } from "node:crypto";
import { connect, createServer } from "node:net";

/** Below Linux's ephemeral port range. Every port has five digits. */
const PORTS = { first: 20_000, count: 10_000 };

// Ports are allocated sequentially, so that two services that are not yet listening never get the same one.
let cursor = randomInt(PORTS.count);

export async function findFreePorts(count: number): Promise<number[]> {
  const ports: number[] = [];
  for (let tries = 0; ports.length < count; tries++) {
    if (tries === PORTS.count)
      throw new Error(`No port from ${PORTS.first} to ${PORTS.first + PORTS.count} is free.`);
    const port = PORTS.first + (cursor++ % PORTS.count);
    if (await canListen(port)) ports.push(port);
  }
  return ports;
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on("error", () => resolve(false));
    server.listen(port, () => server.close(() => resolve(true)));
  });
}

export function acceptsConnections(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: 1000 });
    const createHandler = (accepted: boolean) => (): void => {
      socket.destroy();
      resolve(accepted);
    };
    socket
      .on("connect", createHandler(true))
      .on("error", createHandler(false))
      .on("timeout", createHandler(false));
  });
}
