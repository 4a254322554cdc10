export const ARCHITECTURES = ["x86_64", "arm64"] as const;
export type Architecture = (typeof ARCHITECTURES)[number];

export const DEFAULT_VOLUME = { type: "io2", size: 100, iops: 5000 } as const;

/** Compilers and package caches exceed the 8 GiB of a stock image. The extra throughput speeds up the initial read. */
export const ROOT_VOLUME = { size: 40, throughput: 500 } as const;
