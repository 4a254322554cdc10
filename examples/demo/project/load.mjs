import { Agent, get } from "node:http";
import { json } from "node:stream/consumers";

const CLIENTS = 4;
const BASKETS_A_CLIENT = 500;
const { HOST: host, PORT: port } = process.env;
const agent = new Agent({ keepAlive: true });

async function shop(client) {
  for (let basket = 0; basket < BASKETS_A_CLIENT; basket++) {
    const codes = [1, 2, 3, 4].map((item) => `P${((client + basket * 7919) * item) % 20_000}`);
    const response = await new Promise((resolve) => get({ host, port, agent, path: `/${codes}` }, resolve));
    if (!((await json(response)).cents > 0)) throw new Error(`No price for ${codes}`);
  }
}

await Promise.all(Array.from({ length: CLIENTS }, (_, client) => shop(client)));
agent.destroy();
