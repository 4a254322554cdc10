#!/usr/bin/env node
import { limitHeapGrowth } from "../util/heap.ts";
import { VERSION } from "../util/version.ts";

const args = process.argv.slice(2);
if (args.length === 1 && args[0] === "--version") {
  console.log(VERSION);
} else {
  limitHeapGrowth();
  const { runProgram } = await import("./program.ts");
  await runProgram(args);
}
