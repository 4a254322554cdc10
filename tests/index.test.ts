import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/paths.ts";

test("`loadEc2` loads the EC2 functions from the built library", async () => {
  const { loadEc2 } = await import(join(ROOT, "dist/index.js"));
  const ec2 = await loadEc2();
  const anyFunction = expect.any(Function);
  expect({ ...ec2 }).toMatchObject({
    connectAws: anyFunction,
    runOnEc2: anyFunction,
    start: anyFunction,
    stop: anyFunction,
  });
  expect(ec2.newRunName()).not.toBe(ec2.newRunName());
});
