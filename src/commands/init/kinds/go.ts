import type { ProjectKind } from "../kind.ts";

export const go: ProjectKind = {
  title: "Go",
  manifests: ["go.mod"],
  nests: true,
  advice: "write a `func BenchmarkName(b *testing.B)` in a _test.go file",
  async propose(project) {
    const module = project.excludeDirectories(project.findDirectoriesContaining(["go.mod"]));
    const found = await module.search(String.raw`^func Benchmark\w*\(\w* *\*testing\.B\)`, "*_test.go");
    return {
      build: [],
      tasks: found.length > 0 ? [{ name: "go", definition: { harness: "go", packages: "./..." } }] : [],
    };
  },
};
