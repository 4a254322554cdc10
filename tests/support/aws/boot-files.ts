/** The files and commands of base64 user data. */
export function readUserData(encoded: string) {
  const text = Buffer.from(encoded, "base64").toString();
  const config = JSON.parse(text.replace(/^#cloud-config\n/, ""));
  const settingsLink = config.write_files.find(({ path }) => path.endsWith("settings-link"))?.content;
  return { text, files: config.write_files, commands: config.runcmd, settingsLink };
}

/** Parses the settings or orders that a scripted node needs. The real boot script evaluates them in bash. */
export function readVariables(text: string) {
  const readVariable = (name: string) =>
    new RegExp(`^${name}=(.*)$`, "m").exec(text)?.[1].replace(/^['(]+|[')]+$/g, "");
  return {
    statusLinks: readVariable("STATUS_URLS")?.split("' '"),
    ordersLink: readVariable("REGISTRATION_URL"),
    isRunner: Boolean(readVariable("RUNNER_URL")),
    jitConfig: readVariable("JIT_CONFIG"),
    authorizedKey: readVariable("AUTHORIZED_KEY"),
  };
}

export const HOST_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJ7cKq0l0Yy1m3hO9m0bq3tJ3m1m0m5o3n8o1r6m9k2x";
