declare const WebAssembly: {
  Memory: new (size: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
};

const WASM_PAGE = 65_536;

/**
 * Memory that starts on a page boundary, as direct I/O demands and `Buffer.alloc` does not promise.
 * V8 also keeps it out of forked children, so it adds nothing to a workload's start-up time or peak memory.
 */
export function allocatePages(bytes: number): Buffer {
  const pages = Math.ceil(bytes / WASM_PAGE);
  return Buffer.from(new WebAssembly.Memory({ initial: pages, maximum: pages }).buffer, 0, bytes);
}
