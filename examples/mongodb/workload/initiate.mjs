// Makes a replica set of each argument, a list of addresses. The first member becomes the primary.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "./connect.mjs";

async function initiateReplicaSet(addresses) {
  const hosts = addresses.split(",");
  const clients = await Promise.all(hosts.map((host) => connect(host, { directConnection: true })));
  const members = clients.map((client) => client.db("admin"));
  const [first] = members;
  const { parsed } = await first.command({ getCmdLineOpts: 1 });
  await first.command({
    replSetInitiate: {
      _id: parsed.replication.replSet,
      configsvr: parsed.sharding?.clusterRole === "configsvr",
      members: hosts.map((host, _id) => ({ _id, host, priority: _id === 0 ? 1 : 0 })),
      // Members learn of each other by heartbeat, so the default of 2 s would slow every start.
      settings: { heartbeatIntervalMillis: 200 },
    },
  });
  for (;;) {
    const [primary, ...others] = await Promise.all(members.map((member) => member.command({ hello: 1 })));
    if (primary.isWritablePrimary && others.every(({ secondary }) => secondary)) break;
    // Otherwise it waits for the election timeout. The command fails until enough members can vote.
    if (primary.secondary) await first.command({ replSetStepUp: 1 }).catch(() => {});
    await sleep(50);
  }
  await Promise.all(clients.map((client) => client.close()));
}

await Promise.all(process.argv.slice(2).map(initiateReplicaSet));
