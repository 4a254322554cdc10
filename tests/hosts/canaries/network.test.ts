import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { openProbe, serveEcho } from "../../../src/system/canaries/network.ts";

async function startServer(onConnection) {
  const server = createServer({ noDelay: true }, onConnection);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test("a slow link shows in both readings, over one connection", async () => {
  let connections = 0;
  const port = await startServer((socket) => {
    connections++;
    socket.on("data", (data) => setTimeout(() => socket.write(data), 25));
  });
  const probe = await openProbe("127.0.0.1", port);
  const [roundTrip, bandwidth] = await probe.run();
  probe.close();
  expect([roundTrip.name, bandwidth.name, connections]).toEqual([
    "network round trip",
    "network bandwidth",
    1,
  ]);
  expect(roundTrip.value).toBeGreaterThan(20_000);
  expect(bandwidth.value).toBeLessThan(30);
});

test("a node that has gone is an error that names it", async () => {
  const server = await serveEcho("127.0.0.1");
  const probe = await openProbe("127.0.0.1", server.port);
  await server.close();
  await expect(probe.run()).rejects.toThrow(`lost 127.0.0.1 port ${server.port}`);
});

test("an unresponsive node times out", async () => {
  const port = await startServer((socket) => socket.resume());
  await expect(openProbe("127.0.0.1", port)).rejects.toThrow("no answer in 5 s");
});
