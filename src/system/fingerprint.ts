import { cpus, release, totalmem } from "node:os";
import type { Fingerprint } from "../result/fingerprint.ts";
import { createSystemFiles, type SystemFiles, tryOrUndefined } from "./system-files.ts";
import { readTuningStatus } from "./tuning/state.ts";

/** On Arm, /proc/cpuinfo has no model name. These are the server cores, by implementer and part number. */
const ARM_CORES: Readonly<Record<string, string>> = {
  "0x41 0xd08": "Arm Cortex-A72",
  "0x41 0xd0c": "Arm Neoverse N1",
  "0x41 0xd40": "Arm Neoverse V1",
  "0x41 0xd49": "Arm Neoverse N2",
  "0x41 0xd4f": "Arm Neoverse V2",
  "0x41 0xd84": "Arm Neoverse V3",
  "0x41 0xd8e": "Arm Neoverse N3",
  "0xc0 0xac3": "AmpereOne",
};

/**
 * Reads only local files under `root`, never a metadata service. Without /proc, it uses Node's `os` module.
 */
export function readFingerprint(root = "/"): Fingerprint {
  const files = createSystemFiles(root);
  const cpuinfo = files.read("/proc/cpuinfo") ?? "";
  const kilobytes = Number.parseInt(findField(files.read("/proc/meminfo"), "MemTotal") ?? "", 10);
  const cloud = readInstanceData(files);
  return {
    cpu: parseCpuName(cpuinfo) ?? cpus()[0]?.model ?? "unknown",
    cpus: cpuinfo.match(/^processor\s*:/gm)?.length ?? cpus().length,
    memoryBytes: kilobytes * 1024 || totalmem(),
    kernel: files.read("/proc/sys/kernel/osrelease") ?? release(),
    microcode: findField(cpuinfo, "microcode"),
    image: readImageName(files, cloud.image),
    instanceType: cloud.instanceType ?? readEc2InstanceType(files),
    zone: cloud.zone,
    ...readTuningStatus(files),
  };
}

/** Returns the value of the first `key: value` or `key="value"` line in `text`. */
function findField(text: string | undefined, key: string): string | undefined {
  const value = new RegExp(`^${key}[ \\t]*[:=](.*)`, "m").exec(text ?? "")?.[1];
  return value?.trim().replace(/^(["'])(.*)\1$/, "$2") || undefined;
}

function parseCpuName(cpuinfo: string): string | undefined {
  const part = findField(cpuinfo, "CPU part");
  if (!part) return findField(cpuinfo, "model name")?.replace(/\s+/g, " ");
  const core = `${findField(cpuinfo, "CPU implementer")} ${part}`;
  const revision = `r${Number(findField(cpuinfo, "CPU variant"))}p${findField(cpuinfo, "CPU revision")}`;
  return `${ARM_CORES[core] ?? `Arm ${core}`} ${revision}`;
}

function readImageName(files: SystemFiles, cloudImage: string | undefined): string | undefined {
  const osRelease = files.read("/etc/os-release") ?? files.read("/usr/lib/os-release");
  const system = findField(osRelease, "PRETTY_NAME");
  const image = cloudImage ?? findField(files.read("/etc/image-id"), "image_file");
  return system && image ? `${system} (${image})` : (system ?? image);
}

/** On Nitro instances, the DMI product name is the instance type. */
function readEc2InstanceType(files: SystemFiles): string | undefined {
  const readDmi = (name: string): string | undefined => files.read(`/sys/class/dmi/id/${name}`);
  return readDmi("sys_vendor") === "Amazon EC2" ? readDmi("product_name") : undefined;
}

/** Reads cloud-init's world-readable copy of the instance metadata, which omits secrets. */
function readInstanceData(files: SystemFiles): { image?: string; instanceType?: string; zone?: string } {
  const data = tryOrUndefined(() => JSON.parse(files.read("/run/cloud-init/instance-data.json") ?? ""));
  const metadata = data?.ds?.["meta-data"] ?? data?.ds?.meta_data;
  const toNonEmptyString = (value: unknown): string | undefined =>
    (typeof value === "string" && value) || undefined;
  return {
    image: toNonEmptyString(metadata?.["ami-id"]),
    instanceType: toNonEmptyString(metadata?.["instance-type"]),
    zone: toNonEmptyString(data?.v1?.availability_zone),
  };
}
