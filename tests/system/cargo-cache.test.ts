import { expect, test, vi } from "vitest";
import { createRepository } from "../support/repository.ts";

const createManifest = (name: string, dependencies = "") =>
  `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2024"\n[dependencies]\n${dependencies}`;
/** Declares no input, so Cargo itself would never run it again. Hangs after it has written the value 99. */
const createBuildScript = (name: string, path: string) => `use std::io::Write;
fn main() {
  let variable = |name| std::env::var(name).unwrap();
  println!("cargo::rerun-if-changed=build.rs");
  let text = std::fs::read_to_string(${path}).unwrap();
  std::fs::write(variable("OUT_DIR") + "/value.rs", &text).unwrap();
  let mut log = std::fs::OpenOptions::new().create(true).append(true).open(variable("OUT") + "/builds").unwrap();
  writeln!(log, "${name}").unwrap();
  while text == "99" { std::thread::park(); }
}`;
const VALUE = 'include!(concat!(env!("OUT_DIR"), "/value.rs"))';
const createMain = (cost: string) =>
  `fn main() { println!(r#"[{{"name":"cost","value":{},"unit":"ms"}}]"#, ${cost} + ${VALUE} + dependency::VALUE); }`;

test("dependencies are compiled once, and no edit or kill leaves a stale artifact", async () => {
  const dependency = createRepository({
    "Cargo.toml": createManifest("dependency"),
    "build.rs": createBuildScript("dependency", 'variable("PROJECT") + "/setting.txt"'),
    "src/lib.rs": `pub const VALUE: u32 = ${VALUE};`,
  });
  const project = createRepository({
    "noisegate.yml": {
      build: "PROJECT=$PWD cargo build",
      tasks: { app: { run: "target/debug/app", format: "json" } },
    },
    "Cargo.toml": createManifest("app", `dependency = { git = "file://${dependency.root}" }`),
    "build.rs": createBuildScript("app", '"table.rs"'),
    "src/main.rs": createMain("100"),
    "table.rs": "0",
    "setting.txt": "0",
  });
  const env = { CARGO_HOME: `${project.out}/cargo` };
  const countDependencyBuilds = () => project.lines("builds").filter((name) => name === "dependency").length;
  const measurePatch = async (files: Record<string, string>) => {
    project.write(files);
    const { result } = await project.run([], env);
    const buildCount = countDependencyBuilds();
    return { patch: result.error ? "error" : result.metrics[0]?.patch, buildCount };
  };
  expect(await measurePatch({ "src/main.rs": createMain("120") })).toEqual({ patch: 120, buildCount: 2 });
  expect(await measurePatch({ "src/main.rs": "fn main() { invalid }" })).toEqual({
    patch: "error",
    buildCount: 2,
  });
  expect(await measurePatch({ "src/main.rs": createMain("130"), "table.rs": "10" })).toEqual({
    patch: 140,
    buildCount: 2,
  });
  expect(await measurePatch({ "setting.txt": "10" })).toEqual({ patch: 150, buildCount: 3 });

  project.write({ "setting.txt": "99" });
  const { child, ended } = project.start([], env);
  await vi.waitUntil(() => countDependencyBuilds() === 4, { timeout: 120_000 });
  child.kill("SIGKILL");
  await ended;
  expect(await measurePatch({ "setting.txt": "10" })).toMatchObject({ patch: 150 });
});
