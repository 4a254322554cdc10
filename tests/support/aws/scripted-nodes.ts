import { setTimeout as sleep } from "node:timers/promises";
import { HOST_KEY, readUserData, readVariables } from "./boot-files.ts";

/**
 * Instances that use their presigned URLs as the boot script does, and run nothing. `onRunner` gets each
 * driver's registration. `describe` may return a node's `address` and `hostKey`, or a `phase` other than
 * ready; its argument holds the cluster's `authorizedKey`.
 */
export function createScriptedNodes({
  onRunner = (_jitConfig: string) => {},
  describe = (_node) => ({}),
  bootMs = 0,
  onReady = () => {},
} = {}) {
  const live = new Set();

  async function awaitOrders(id: string, link: string) {
    while (live.has(id)) {
      const answer = await fetch(link).catch(() => undefined);
      if (answer?.ok) return onRunner(readVariables(await answer.text()).jitConfig);
      await sleep(200);
    }
  }

  return {
    async launch({ id, index, userData }) {
      live.add(id);
      const settings = readVariables(await (await fetch(readUserData(userData).settingsLink)).text());
      const { authorizedKey } = settings;
      const { address, hostKey = HOST_KEY, phase = "ready" } = await describe({ id, index, authorizedKey });
      const reportStatus = async () => {
        await fetch(settings.statusLinks[index], { method: "PUT", body: `${phase}\n${hostKey}\n` });
        onReady();
        if (index === 0 && settings.isRunner) awaitOrders(id, settings.ordersLink);
      };
      if (bootMs > 0) sleep(bootMs).then(reportStatus);
      else await reportStatus();
      return address;
    },
    terminate: (id: string) => live.delete(id),
    close: () => live.clear(),
  };
}
