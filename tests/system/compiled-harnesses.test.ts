import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { initRepository } from "../../src/commands/init/init.ts";
import type { Result } from "../../src/result/result.ts";
import { TOOLS } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";
import { readFixture } from "../support/system-fixtures.ts";

const getVerdicts = ({ metrics }: Result) =>
  Object.fromEntries(metrics.filter(({ gates }) => gates).map(({ task, verdict }) => [task, verdict]));

it("measures each Criterion and Divan benchmark of a workspace from init's config", async () => {
  const files = readFixture("cargo");
  const lockfile = readFileSync(join(TOOLS, "cargo/source/Cargo.lock"), "utf8");
  const repository = createRepository({ ...files, "Cargo.lock": lockfile });
  await initRepository(repository.root, { ci: "none" });
  const config = parse(readFileSync(join(repository.root, "noisegate.yml"), "utf8"));
  const library = "crates/shop/src/lib.rs";
  repository.write({
    "noisegate.yml": { ...config, build: `tar -xf '${TOOLS}/cargo/dependencies.tar'\n${config.build}` },
    [library]: files[library].replace("200", "4000"),
  });
  const { code, result, stderr } = await repository.run();
  expect(getVerdicts(result), stderr).toEqual({
    "criterion[crates/shop/with_criterion total (a+b)]": "regression",
    "criterion[crates/shop/with_criterion configured/total]": "regression",
    "divan[crates/shop/with_divan with_divan::total::1]": "regression",
    "divan[crates/shop/with_divan with_divan::total::10]": "regression",
  });
  expect(code).toBe(1);
});

it("measures JMH benchmarks outside the reactor and in a profile from init's config", async () => {
  const files = readFixture("jmh");
  const repository = createRepository(files);
  await initRepository(repository.root, { ci: "none" });
  const library = "core/src/main/java/shop/Shop.java";
  repository.write({ [library]: files[library].replace("20000", "20000000") });
  // Maven's runs are too short for the optimizing JIT compiler to pay off.
  const { code, result, stderr } = await repository.run([], {
    MAVEN_OPTS: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
  });
  expect(getVerdicts(result), stderr).toEqual({
    "bench[shop.ModuleBenchmark.total/items=a, b]": "regression",
    "core[shop.ProfileBenchmark.total (single shot)]": "regression",
  });
  expect(code).toBe(1);
});
