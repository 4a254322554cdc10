import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { globSync } from "tinyglobby";
import { ROOT, TOOLS } from "../../support/paths.ts";

const KERNEL = join(TOOLS, "kernel");

/** A guest with two sockets of two cores of two threads, a persistent root disk, and a blank disk. */
export function createGuest(directory) {
  const tree = join(directory, "tree");
  const copyIntoGuest = (from, to = from) =>
    cpSync(from, join(tree, to), { recursive: true, dereference: true });
  const programs = {
    "/usr/bin/node": process.execPath,
    "/usr/bin/flock": "/usr/bin/flock",
    "/usr/sbin/blkid": "/sbin/blkid",
    "/usr/sbin/mkfs.xfs": "/sbin/mkfs.xfs",
  };
  for (const [to, from] of Object.entries(programs)) {
    copyIntoGuest(from, to);
    // The guest has no ld.so.cache, so it finds libraries only in the loader's default directories.
    for (const library of execFileSync("ldd", [from], { encoding: "utf8" }).match(/\/\S+/g))
      copyIntoGuest(library, join("/lib/x86_64-linux-gnu", basename(library)));
  }
  copyIntoGuest("/lib64/ld-linux-x86-64.so.2");
  copyIntoGuest("/bin/busybox");
  for (const name of ["libcrc32c.ko", "xfs.ko"]) {
    copyIntoGuest(globSync(`**/${name}`, { cwd: KERNEL, absolute: true })[0], `/modules/${name}`);
  }
  for (const name of ["dist", "package.json"]) copyIntoGuest(join(ROOT, name), `/noisegate/${name}`);
  copyIntoGuest(join(import.meta.dirname, "init.sh"), "/init");
  copyIntoGuest(join(import.meta.dirname, "update-grub.sh"), "/usr/sbin/update-grub");
  copyIntoGuest(join(import.meta.dirname, "profile.yml"), "/profile.yml");
  for (const empty of ["proc", "sys", "dev", "boot/grub"]) mkdirSync(join(tree, empty), { recursive: true });
  writeFileSync(join(tree, "boot/grub/grub.cfg"), "");
  execFileSync("/sbin/mkfs.ext4", ["-q", "-d", tree, join(directory, "root.img"), "400M"]);
  // The minimum size of an XFS file system.
  writeFileSync(join(directory, "data.img"), "");
  truncateSync(join(directory, "data.img"), 300 * 2 ** 20);
  return { boot: (parameters) => bootGuest(directory, parameters) };
}

/** Returns the guest's state after each step, and its console output. */
async function bootGuest(directory, parameters) {
  const options = [
    "-accel tcg,thread=single -cpu Nehalem -m 1024 -smp 8,sockets=2,cores=2,threads=2",
    "-nodefaults -display none -no-reboot -serial stdio -serial file:steps.txt",
    "-device nvme,serial=disks",
    "-drive file=root.img,format=raw,if=none,cache=unsafe,id=root -device nvme-ns,drive=root,nsid=1",
    "-drive file=data.img,format=raw,if=none,cache=unsafe,id=data -device nvme-ns,drive=data,nsid=2",
  ].flatMap((line) => line.split(" "));
  const append = `console=ttyS0 quiet panic=-1 root=/dev/nvme0n1 rootwait rw init=/init ${parameters}`;
  const { stdout } = await promisify(execFile)(
    "qemu-system-x86_64",
    [...options, "-kernel", join(KERNEL, "vmlinuz"), "-append", append],
    { cwd: directory, timeout: 180_000 },
  );
  const steps = {};
  let step = {};
  for (const [, key, text] of readFileSync(join(directory, "steps.txt"), "utf8").matchAll(/^(\w+)=(.*)/gm)) {
    if (key === "step") step = steps[text] = {};
    else step[key] = key === "report" ? JSON.parse(text || "null") : text.trim();
  }
  return { steps, console: stdout };
}
