import { expect, test } from "vitest";
import { start } from "../../src/ec2/start.ts";
import { createAwsError } from "../support/aws/account.ts";
import {
  awaitWithFakeTimers,
  createClusterRequests,
  createFakeEnvironment,
  useVirtualTime,
} from "../support/aws/fake-environment.ts";

test.each(["InvalidGroup.NotFound", "InvalidSecurityGroupID.NotFound", "InvalidPlacementGroup.Unknown"])(
  "a launch that fails with %s is retried until its group is visible",
  async (code) => {
    useVirtualTime();
    const environment = createFakeEnvironment();
    const refusals = [createAwsError(code)];
    const interceptCall = ({ operation }, perform) =>
      operation === "RunInstances" && refusals.length > 0 ? Promise.reject(refusals.pop()) : perform();
    await awaitWithFakeTimers(
      start({
        ...environment.client({ around: interceptCall }),
        run: "run",
        clusters: createClusterRequests(),
      }),
    );
    expect([refusals.length, environment.account.live().length]).toEqual([0, 3]);
  },
);
