import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { formatShellCommand } from "../../../src/util/escape.ts";
import { ROOT } from "../paths.ts";
import { readUserData } from "./boot-files.ts";

const FILES = join(import.meta.dirname, "node");
const PATH = "/usr/local/bin:/usr/bin:/usr/sbin";
/** What sshd, useradd and runuser need. */
const CAPABILITIES = [
  "CHOWN",
  "DAC_OVERRIDE",
  "FOWNER",
  "KILL",
  "SETGID",
  "SETUID",
  "NET_BIND_SERVICE",
  "SYS_CHROOT",
  "AUDIT_WRITE",
];
const COPIED = ["alternatives", "ld.so.cache", "login.defs", "nsswitch.conf", "pam.d", "security"];

/**
 * Instances that run their real user data and boot script, for `startAws`. Each has a fake root with this
 * machine's programs read-only, a real sshd, the network namespace of the next host of `network`, and fakes
 * for systemd, packages, disks, the metadata service and tuning. The built package is at /opt/action.
 */
export function createSandboxedNodes(network) {
  const directory = fs.mkdtempSync(join(tmpdir(), "noisegate-nodes-"));
  const all = new Map();

  async function launchNode({ id, index, userData }) {
    const root = join(directory, id);
    makeImage(root, index, readUserData(userData));
    // The node replaces one of the network's hosts, whose sshd is stopped.
    const { child, address } = network.hosts[all.size];
    const namespace = fs.openSync(`/proc/${child.pid}/ns/net`, "r");
    child.kill("SIGKILL");
    const vacated = once(child, "close");
    let sandbox = null;
    const bootNode = async () => {
      if (node.terminated) return "";
      sandbox = spawn(
        "nsenter",
        [`--net=/proc/${process.pid}/fd/${namespace}`, "bwrap", ...createSandboxArguments(root)],
        {
          env: { PATH, HOME: "/root" },
          stdio: ["ignore", "pipe", "inherit"],
        },
      );
      const [said] = await Promise.all([text(sandbox.stdout), once(sandbox, "close")]);
      return said === "reboot\n" ? bootNode() : said.trim();
    };
    const node = {
      root,
      terminated: false,
      /** Resolves to `poweroff` if the node shut itself down. */
      ended: vacated.then(bootNode).finally(() => fs.closeSync(namespace)),
      read: (path: string) => fs.readFileSync(join(root, path), "utf8"),
      async terminate() {
        node.terminated = true;
        sandbox?.kill("SIGKILL");
        await node.ended;
      },
    };
    // Register before any await: a concurrent launch must get the next host, and a termination must find this
    // node.
    all.set(id, node);
    await vacated;
    return address;
  }

  return {
    launch: launchNode,
    all: () => [...all.values()],
    terminate: (id: string) => all.get(id)?.terminate(),
    async close() {
      await Promise.all([...all.values()].map((node) => node.terminate()));
      fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function createSandboxArguments(root: string) {
  return [
    ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--die-with-parent", "--new-session"],
    ["--cap-drop", "ALL", ...CAPABILITIES.flatMap((name) => ["--cap-add", `CAP_${name}`])],
    ["--bind", root, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run"],
    ["--ro-bind", "/usr", "/usr", "--ro-bind", join(FILES, "fakes"), "/usr/local/bin"],
    ["--ro-bind", process.execPath, "/opt/node", "--ro-bind", join(FILES, "init.sh"), "/init"],
    ["dist", "package.json"].flatMap((name) => ["--ro-bind", join(ROOT, name), `/opt/action/${name}`]),
    ["--chdir", "/", "/init"],
  ].flat();
}

function makeImage(root: string, index: number, { files, commands }) {
  const writeImageFile = (path: string, content: string, mode = 0o644) => {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), content, { mode });
  };
  for (const path of ["etc/sudoers.d", "etc/ssh", "home", "root", "tmp", "var/log", "opt/action"]) {
    fs.mkdirSync(join(root, path), { recursive: true });
  }
  fs.chmodSync(join(root, "tmp"), 0o1777);
  for (const name of ["bin", "sbin", "lib", "lib64"]) fs.symlinkSync(`usr/${name}`, join(root, name));
  execFileSync("cp", ["-a", ...COPIED.map((name) => `/etc/${name}`), join(root, "etc")]);
  writeImageFile("etc/passwd", "root:*:0:0::/root:/bin/bash\nsshd:*:100:100::/run/sshd:/usr/sbin/nologin\n");
  writeImageFile("etc/group", "root:x:0:\nsshd:x:100:\n");
  writeImageFile("etc/hosts", "127.0.0.1 localhost\n");
  writeImageFile("etc/ssh/sshd_config", "HostKey /etc/ssh/key\nPasswordAuthentication no\n");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(root, "etc/ssh/key")]);
  writeImageFile("var/lib/launch-index", String(index));
  writeImageFile("var/lib/first-boot.sh", commands.map(formatShellCommand).join("\n"));
  for (const { path, content, permissions } of files)
    writeImageFile(path, content, Number.parseInt(permissions, 8));
}

/** An archive of the fake runner, which connects to `server`: see node/run.sh. */
export function createRunnerArchive(server: string) {
  const directory = fs.mkdtempSync(join(tmpdir(), "noisegate-runner-"));
  fs.writeFileSync(join(directory, "server"), server);
  const archive = execFileSync("tar", ["-cz", "-C", FILES, "run.sh", "-C", directory, "server"]);
  fs.rmSync(directory, { recursive: true });
  return archive;
}
