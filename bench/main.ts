interface Benchmark {
  main(): Promise<void>;
}

/** `npm run bench` runs them all; `npm run bench -- NAME...` runs those named. */
const BENCHMARKS: Readonly<Record<string, () => Promise<Benchmark>>> = {
  compare: () => import("./compare.ts"),
  "go-suites": () => import("./go-suites.ts"),
  "go-patches": () => import("./go-patches.ts"),
  "go-large-suite": () => import("./go-large-suite.ts"),
  overhead: () => import("./overhead.ts"),
  profiles: () => import("./profiles.ts"),
  lockstep: () => import("./lockstep.ts"),
  "two-percent": () => import("./two-percent.ts"),
  interfaces: () => import("./interfaces.ts"),
  capacity: () => import("./capacity.ts"),
  changes: () => import("./changes.ts"),
  cluster: () => import("./cluster.ts"),
  bursts: () => import("./bursts.ts"),
  ec2: () => import("./ec2.ts"),
  canaries: () => import("./canaries.ts"),
  history: () => import("./history.ts"),
};

const named = process.argv.slice(2);
const unknown = named.filter((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown.length > 0) {
  console.error(
    `No benchmark is named ${unknown.join(", ")}. Choose from ${Object.keys(BENCHMARKS).join(", ")}.`,
  );
  process.exit(2);
}
for (const [name, load] of Object.entries(BENCHMARKS)) {
  if (named.length > 0 && !named.includes(name)) continue;
  console.log(`\n## ${name}\n`);
  await (await load()).main();
}
