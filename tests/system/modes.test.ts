import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRepository } from "../support/repository.ts";

test("`auto` interleaves single-threaded Go benchmarks, and keeps blocking and parallel ones serial", async () => {
  const repository = createRepository({});
  cpSync(join(import.meta.dirname, "fixtures/go-modes"), repository.root, { recursive: true });
  const task = { harness: "go", benchtime: "80ms" };
  // On an overloaded machine, a goroutine that moves between threads looks parallel. With one processor, none moves.
  const single = { ...task, bench: "Compute|Allocate", env: { GOMAXPROCS: "1" } };
  repository.commit({ "noisegate.yml": { tasks: { single, other: { ...task, bench: "Sleep|Contend" } } } });
  repository.write({ "settings.go": "package modes\n\nconst isPatch = true\n" });
  const { result } = await repository.run([], { GOMAXPROCS: undefined });
  const getModes = (name) =>
    result.rounds.filter(({ task }) => task.endsWith(`[Benchmark${name}]`)).map(({ mode }) => mode);
  expect(result.metrics.filter(({ gates }) => gates).map(({ verdict }) => verdict)).toEqual(
    Array(4).fill("regression"),
  );
  expect(getModes("Compute")).toContain("concurrent");
  expect(repository.lines("probes")).toEqual(["without collector"]);
  expect(getModes("Sleep")).not.toContain("concurrent");
  expect(getModes("Contend")).not.toContain("concurrent");
});
