import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { type Canary, type CanaryMeasurement, measureMedianSeconds, readCanary } from "./canary.ts";

const PING = Buffer.alloc(1);
const BURST = Buffer.alloc(256 * 1024);
const TIMEOUT_MS = 5000;

export interface EchoServer {
  port: number;
  close(): Promise<void>;
}

export interface NetworkProbe {
  canaries: Canary[];
  /**
   * Measures round-trip time and bandwidth in about 6 ms. Rejects if the peer disconnects or does not respond
   * for 5 s.
   */
  run(): Promise<CanaryMeasurement[]>;
  close(): void;
}

/** Starts a TCP echo server on a free port of `address`. */
export async function serveEcho(address: string): Promise<EchoServer> {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
    // The probe reports a broken connection, so the server only closes the socket.
    socket.on("error", () => socket.destroy());
    socket.pipe(socket);
  });
  await once(server.listen(0, address), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), "close");
    },
  };
}

/** Connects to `serveEcho`, and keeps the connection. The readings are "LABEL round trip" and "LABEL bandwidth". */
export async function openProbe(address: string, port: number, label = "network"): Promise<NetworkProbe> {
  const { echo, close } = connectToEcho(address, port);
  const canaries: Canary[] = [
    {
      name: `${label} round trip`,
      unit: "us",
      better: "lower",
      measure: async () => (await measureMedianSeconds(() => echo(PING))) * 1e6,
    },
    {
      name: `${label} bandwidth`,
      unit: "MB/s",
      better: "higher",
      measure: async () => (2 * BURST.length) / 1e6 / (await measureMedianSeconds(() => echo(BURST))),
    },
  ];
  const runCanaries = async (): Promise<CanaryMeasurement[]> => {
    const readings: CanaryMeasurement[] = [];
    for (const canary of canaries) readings.push(await readCanary(canary));
    return readings;
  };
  // Connects, opens the TCP window and warms the code.
  for (let pass = 0; pass < 3; pass++) await runCanaries();
  return { canaries, run: runCanaries, close };
}

function connectToEcho(address: string, port: number): { echo(data: Buffer): Promise<void>; close(): void } {
  let waiting: { bytes: number; resolve(): void; reject(error: Error): void } | undefined;
  let failure: Error | undefined;
  const socket = connect({
    host: address,
    port,
    noDelay: true,
    timeout: TIMEOUT_MS,
    // One reused buffer keeps the garbage collector out of the readings.
    onread: {
      buffer: Buffer.alloc(BURST.length),
      callback(bytes) {
        if (!waiting) return true;
        waiting.bytes -= bytes;
        if (waiting.bytes <= 0) {
          waiting.resolve();
          waiting = undefined;
        }
        return true;
      },
    },
  });
  const failConnection = (reason: string): void => {
    failure ??= new Error(`the network canary lost ${address} port ${port}: ${reason}`);
    waiting?.reject(failure);
    socket.destroy();
  };
  socket.on("error", (error) => failConnection(error.message));
  socket.on("close", () => failConnection("the connection closed"));
  socket.on("timeout", () => waiting && failConnection(`no answer in ${TIMEOUT_MS / 1000} s`));
  return {
    echo: (data) =>
      new Promise((resolve, reject) => {
        if (failure) return reject(failure);
        waiting = { bytes: data.length, resolve, reject };
        socket.write(data);
      }),
    close: () => socket.destroy(),
  };
}
