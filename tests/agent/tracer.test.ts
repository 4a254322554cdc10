import { realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Scopes } from "../../src/agent/scopes.ts";
import { createTempDirectory } from "../support/paths.ts";

const scopes = new Scopes();

async function traceCommand(command, cwd = createTempDirectory()) {
  scopes.tracer.start("test", createTempDirectory());
  const job = await scopes.add({
    command,
    cwd,
    env: {},
    scope: "test",
    log: join(createTempDirectory(), "log"),
  });
  const { status } = await job.run(60);
  const leakedPrograms = scopes.findLeakedProcesses(job.mark);
  await scopes.terminate([job]);
  return { status, leakedPrograms, ...scopes.tracer.stop("test") };
}

test("a trace has the short-lived programs, the files that they read or wrote, and the paths that they missed", async () => {
  const cwd = realpathSync(createTempDirectory());
  writeFileSync(join(cwd, "script"), "#!/bin/sh\nread line < link", { mode: 0o755 });
  writeFileSync(join(cwd, "input"), "text\n");
  symlinkSync("input", join(cwd, "link"));
  const record = await traceCommand(
    "(./script); mkdir stage; echo > stage/file; mv stage installed; echo >> log; test -e absent || exit 7",
    cwd,
  );
  expect(record).toMatchObject({
    status: 7,
    gaps: [],
    leakedPrograms: [],
    written: [join(cwd, "installed/file")],
  });
  expect(record.executed).toEqual(expect.arrayContaining([join(cwd, "script"), realpathSync("/bin/sh")]));
  expect(record.loaded.filter((path) => path.startsWith(cwd))).toEqual([
    join(cwd, "script"),
    join(cwd, "input"),
  ]);
  expect(record.probed).toContain(join(cwd, "absent"));
});

test("a traced process still receives signals", async () => {
  const { status } = await traceCommand("sleep 60 & kill -STOP $!; kill -CONT $!; kill -KILL $!; wait $!");
  expect(status).toBe(137);
});

test("a connection makes the record incomplete", async () => {
  expect((await traceCommand(": < /dev/tcp/127.0.0.1/9")).gaps).toEqual(["network"]);
});
