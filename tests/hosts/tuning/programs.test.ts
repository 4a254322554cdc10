import { expect, test } from "vitest";
import { createSystemFiles } from "../../../src/system/system-files.ts";
import { findProgram } from "../../../src/system/tuning/programs.ts";
import { createFakeHost } from "../fake-host.ts";

test("a program is never taken from outside the root", () => {
  const { root } = createFakeHost({}, ["mount"]);
  expect(findProgram(createSystemFiles(root), "mount")).toBe(`${root}/usr/sbin/mount`);
  expect(findProgram(createSystemFiles(root), "sh")).toBeUndefined();
});
