// Adds each shard to the router.
import { connect } from "./connect.mjs";

const [router, shards] = process.argv.slice(2);
const client = await connect(router);
const admin = client.db("admin");
for (const [index, address] of shards.split(",").entries()) {
  await admin.command({ addShard: `shard${index}/${address}` });
}
await admin.command({ balancerStop: 1 });
await client.close();
