import { createCommandAction, planDropIn, type TuningSetting } from "../setting.ts";
import { runsSystemd } from "./systemd.ts";

const LOGINS = "/etc/security/limits.d/99-noisegate.conf";
const SERVICES = "/etc/systemd/system.conf.d/99-noisegate.conf";
/** systemd's default hard limit, which tuning must not lower. */
const DEFAULT_HARD_LIMIT = 524_288;

export const fileLimits: TuningSetting = {
  benefit: "a server with many connections does not run out of files",
  plan(files, { fileLimits: { openFiles } }) {
    const hard = Math.max(openFiles, DEFAULT_HARD_LIMIT);
    const hasLogins = files.has("/etc/security");
    if (!hasLogins && !runsSystemd(files)) return { unsupported: "there is neither PAM nor systemd" };
    // On Debian `*` does not cover root.
    const logins = ["*", "root"]
      .map((domain) => `${domain} soft nofile ${openFiles}\n${domain} hard nofile ${hard}\n`)
      .join("");
    const services = `[Manager]\nDefaultLimitNOFILE=${openFiles}:${hard}\n`;
    const isOutdated = (path: string, content: string): boolean => files.read(path) !== content.trim();
    return [
      ...(hasLogins && isOutdated(LOGINS, logins) ? [planDropIn(LOGINS, logins)] : []),
      ...(runsSystemd(files) && isOutdated(SERVICES, services)
        ? [planDropIn(SERVICES, services, [createCommandAction("systemctl", "daemon-reload")])]
        : []),
    ];
  },
};
