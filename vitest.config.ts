import { defineConfig } from "vitest/config";

const env = {
  // No test may reach AWS: a client without a fake endpoint connects to a closed loopback port.
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  // This project's own CI must not choose the base or the policy of a test's repository.
  CI: "",
  GITHUB_ACTIONS: "",
  GITHUB_BASE_REF: "",
  GITHUB_EVENT_NAME: "",
  GITHUB_REF: "",
  // Most tests measure a script that their patch does not change. Those of unaffected tasks unset this.
  NOISEGATE_MEASURE_ALL: "1",
  // Profiling would add up to 30 s to each test that expects a regression. Those of profiling unset this.
  NOISEGATE_PROFILE: "0",
};

/** These cover whole runs, checkouts and cluster starts, which takes longer than all unit tests together. */
const END_TO_END_TESTS = [
  "tests/experiment/{run,failures,lockstep,clusters,services,bursts,rule-check,developer-loop,secrets}.test.ts",
  "tests/experiment/{isolation/isolation,unaffected/run,unaffected/detector}.test.ts",
  "tests/{cli/calibrate,git/sides,ec2/failures}.test.ts",
  "tests/commands/{shards/commands,study/live,history/commands,history/nightly,init/init}.test.ts",
];

const withoutTools = {
  // Many of these wait on a process.
  maxWorkers: 3,
  sequence: { groupOrder: 1 },
  testTimeout: 180_000,
  hookTimeout: 180_000,
  env,
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["tests/**/*.test.ts"],
          exclude: ["tests/system/**", "tests/data/**", ...END_TO_END_TESTS],
          ...withoutTools,
        },
      },
      { test: { name: "end-to-end", include: END_TO_END_TESTS, ...withoutTools } },
      {
        test: {
          name: "system",
          include: ["tests/system/**/*.test.ts"],
          testTimeout: 900_000,
          hookTimeout: 900_000,
          env,
        },
      },
      { test: { name: "data", include: ["tests/data/**/*.test.ts"], testTimeout: 120_000, env } },
    ],
    maxWorkers: 2,
  },
});
