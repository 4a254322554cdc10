import { formatShellCommand } from "../util/escape.ts";
import bootScript from "./boot/boot.sh?raw";
import deadlineScript from "./boot/deadline.sh?raw";
import bootUnit from "./boot/noisegate-boot.service?raw";
import deadlineUnit from "./boot/noisegate-deadline.service?raw";

type Variables = Readonly<Record<string, string | number | readonly string[] | undefined>>;

/** Formats variable assignments for the boot script to evaluate. Every value is shell-quoted. */
export function formatShellVariables(variables: Variables): string {
  return Object.entries(variables)
    .map(([name, value = ""]) =>
      typeof value === "object"
        ? `${name}=(${formatShellCommand(value)})\n`
        : `${name}=${formatShellCommand([String(value)])}\n`,
    )
    .join("");
}

/**
 * Identical for every node of a cluster, since one request launches them all. Its only secret is a presigned URL,
 * whose object is deleted once the cluster is ready. It installs two services, as user data runs only on first boot.
 */
export function createUserData(deadline: Date, settingsUrl: string): string {
  const createFileEntry = (path: string, content: string, permissions = "0644") => ({
    path,
    content,
    permissions,
  });
  const config = {
    write_files: [
      createFileEntry("/opt/noisegate/deadline", `${Math.floor(Number(deadline) / 1000)}\n`),
      createFileEntry("/opt/noisegate/deadline.sh", deadlineScript, "0755"),
      createFileEntry("/opt/noisegate/boot.sh", bootScript, "0755"),
      createFileEntry("/opt/noisegate/settings-link", settingsUrl, "0600"),
      createFileEntry("/etc/systemd/system/noisegate-deadline.service", deadlineUnit),
      createFileEntry("/etc/systemd/system/noisegate-boot.service", bootUnit),
    ],
    runcmd: [
      ["systemctl", "daemon-reload"],
      ["systemctl", "enable", "--now", "--no-block", "noisegate-deadline.service", "noisegate-boot.service"],
    ],
  };
  return `#cloud-config\n${JSON.stringify(config)}\n`;
}
