import { expect, it } from "vitest";
import { maven } from "../../../src/commands/init/kinds/maven.ts";
import { ProjectDirectory } from "../../../src/commands/init/project-directory.ts";
import { createRepository } from "../../support/repository.ts";

const BENCHMARK = "class A {\n  @Benchmark\n  void get() {}\n}";
const createPom = (artifactId: string, body = "") =>
  `<project><parent><artifactId>apache</artifactId><version>35</version></parent><artifactId>${artifactId}</artifactId><version>2-SNAPSHOT</version>${body}</project>`;
const createDependency = (artifactId: string, version: string) =>
  `<dependencies><dependency><artifactId>${artifactId}</artifactId><version>${version}</version></dependency></dependencies>`;
const createProfile = (body: string) => `<profiles><profile><id>perf</id>${body}</profile></profiles>`;
const proposeForFiles = async (files: Record<string, string>) =>
  maven.propose(await ProjectDirectory.open(createRepository(files).root));

it("installs the project before it builds a module outside the reactor", async () => {
  const { build, tasks } = await proposeForFiles({
    "pom.xml": createPom("shop", "<!-- <module>bench</module> -->"),
    "bench/pom.xml": createPom("bench", createDependency("shop", "2-SNAPSHOT")),
    "bench/src/main/java/A.java": BENCHMARK,
  });
  expect(build).toEqual([
    expect.stringMatching(/ install$/),
    expect.stringMatching(/ --file bench\/pom.xml$/),
  ]);
  expect(tasks[0].definition.classpath).toEqual(["bench/target/classes", "bench/target/dependency/*"]);
});

it("proposes no task for a module that depends on a published version", async () => {
  const { tasks, notes } = await proposeForFiles({
    "pom.xml": createPom("shop"),
    "bench/pom.xml": createPom(
      "bench",
      `<properties><a>shop</a><v>1.0</v></properties>${createDependency(`\${a}`, `\${v}`)}`,
    ),
    "bench/src/main/java/A.java": BENCHMARK,
  });
  expect(tasks).toEqual([]);
  expect(notes).toEqual([expect.stringContaining("depends on shop 1.0, but the project builds 2-SNAPSHOT")]);
});

it("activates the profile that has JMH, and skips its own benchmark run and the licence check", async () => {
  const plugin =
    "<build><plugins><plugin><artifactId>exec-maven-plugin</artifactId></plugin></plugins></build>";
  const { build, tasks } = await proposeForFiles({
    "pom.xml": createPom("shop", createProfile(createDependency("jmh-core", "1.37") + plugin)),
    "src/main/java/Shop.java": "class Shop {}",
    "src/test/java/A.java": BENCHMARK,
  });
  expect(build).toEqual([expect.stringMatching(/-Drat.skip .* -Pperf -Dexec.skip package /)]);
  expect(tasks[0].definition.classpath).toEqual([
    "target/test-classes",
    "target/classes",
    "target/dependency/*",
  ]);
});

it("activates the profile that adds the module to the reactor", async () => {
  const { build } = await proposeForFiles({
    "pom.xml": createPom("shop", createProfile("<modules><module>bench/</module></modules>")),
    "bench/pom.xml": createPom("bench"),
    "bench/src/main/java/A.java": BENCHMARK,
  });
  expect(build).toEqual([expect.stringMatching(/-Pperf package .* --also-make --projects bench$/)]);
});

it.each([
  ["3.8.0", "JDK_JAVAC_OPTIONS=-proc:full"],
  [`\${inherited}`, "JDK_JAVAC_OPTIONS=-proc:full"],
  [undefined, "JDK_JAVAC_OPTIONS=-proc:full"],
  ["3.13.0", "-Dmaven.compiler.proc=full"],
])("with maven-compiler-plugin %s, requests annotation processing by %s", async (version, option) => {
  const plugin = `<artifactId>maven-compiler-plugin</artifactId>${version ? `<version>${version}</version>` : ""}`;
  const { build } = await proposeForFiles({
    "pom.xml": createPom("shop", `<build><plugins><plugin>${plugin}</plugin></plugins></build>`),
    "src/main/java/A.java": BENCHMARK,
  });
  expect(build).toEqual([expect.stringContaining(option)]);
});
