import { join } from "node:path";
import { expect, test } from "vitest";
import { readTraces } from "../../bench/accuracy/traces.ts";
import { SHARED_DATA } from "../support/paths.ts";
import { checkReportsOnTrace } from "../support/report-properties.ts";

test.each([
  "noise/azure-long.csv",
  "noise/small-vm.csv",
  "noise/ec2-instances.csv",
  "history/azure-fresh-vms.csv",
])("the printed values, interval, verdict and advice agree on every trace of %s", async (file) => {
  const traces = await readTraces(join(SHARED_DATA, file));
  expect(traces.length).toBeGreaterThan(0);
  for (const trace of traces) await checkReportsOnTrace(trace, 15);
});
