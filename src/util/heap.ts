import { setFlagsFromString } from "node:v8";

/**
 * By default V8 lets the heap grow to four times its live size before a full collection. Only an entry point may
 * call this, since it affects the whole process.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString("--heap-growing-percent=40");
}
