import { expect, test } from "vitest";
import { fingerprintSchema } from "../../src/result/fingerprint.ts";
import { readFingerprint } from "../../src/system/fingerprint.ts";
import { createFakeHost } from "./fake-host.ts";

const INSTANCE_DATA = "/run/cloud-init/instance-data.json";
const formatTwoCpus = (lines) => [0, 1].map((cpu) => `processor\t: ${cpu}\n${lines}\n`).join("\n");

test("an x86 EC2 host is described from cloud-init's copy of its metadata", () => {
  const { root } = createFakeHost({
    "/proc/cpuinfo": formatTwoCpus(
      "model\t\t: 106\nmodel name\t: Intel(R) Xeon(R)  Platinum 8375C\nmicrocode\t: 0xd0003e7",
    ),
    "/proc/meminfo": "MemTotal:        4000 kB\nMemFree: 1 kB",
    "/proc/sys/kernel/osrelease": "6.8.0-1021-aws",
    "/etc/os-release": 'NAME="Ubuntu"\nPRETTY_NAME="Ubuntu 24.04.1 LTS"',
    [INSTANCE_DATA]: JSON.stringify({
      v1: { availability_zone: "eu-west-1b" },
      ds: { "meta-data": { "ami-id": "ami-0abc", "instance-type": "c6i.large" } },
    }),
  });
  expect(readFingerprint(root)).toMatchObject({
    cpu: "Intel(R) Xeon(R) Platinum 8375C",
    cpus: 2,
    memoryBytes: 4_096_000,
    kernel: "6.8.0-1021-aws",
    microcode: "0xd0003e7",
    image: "Ubuntu 24.04.1 LTS (ami-0abc)",
    instanceType: "c6i.large",
    zone: "eu-west-1b",
  });
});

test("a Graviton host with truncated instance data is described from its firmware and image files", () => {
  const { root } = createFakeHost({
    "/proc/cpuinfo": formatTwoCpus(
      "CPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: 0xd40\nCPU revision\t: 1",
    ),
    "/sys/class/dmi/id/sys_vendor": "Amazon EC2",
    "/sys/class/dmi/id/product_name": "c7g.large",
    "/etc/image-id": 'image_name="al2023-ami"\nimage_file="al2023-ami-2023.6-arm64"',
    [INSTANCE_DATA]: '{"v1": ',
  });
  expect(readFingerprint(root)).toMatchObject({
    cpu: "Arm Neoverse V1 r1p1",
    microcode: undefined,
    image: "al2023-ami-2023.6-arm64",
    instanceType: "c7g.large",
    zone: undefined,
  });
});

test("a laptop's model is not an instance type", () => {
  const { root } = createFakeHost({
    "/sys/class/dmi/id/sys_vendor": "LENOVO",
    "/sys/class/dmi/id/product_name": "21CB",
  });
  expect(readFingerprint(root).instanceType).toBeUndefined();
});

test("this machine, and one with no /proc, both give a valid fingerprint", () => {
  for (const root of ["/", createFakeHost().root]) {
    expect(fingerprintSchema.parse(readFingerprint(root)).memoryBytes).toBeGreaterThan(0);
  }
});
