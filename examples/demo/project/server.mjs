import { createServer } from "node:http";
import { findProduct } from "./catalogue.mjs";

createServer((request, response) => {
  const basket = request.url.slice(1).split(",").map(findProduct);
  if (basket.includes(undefined)) {
    response.writeHead(404).end();
    return;
  }
  response.end(JSON.stringify({ cents: basket.reduce((sum, product) => sum + product.cents, 0) }));
}).listen(process.env.PORT, process.env.HOST);
