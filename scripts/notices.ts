import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { BuildResult } from "esbuild";

const PACKAGE_DIRECTORY = /^(?:raw:)?(.*node_modules\/(?:@[^/]+\/)?[^/]+)\//;
const NOTICE_FILE = /^(licen[cs]e|copying|notice)/i;
const PERMISSIVE =
  /^(MIT(-0)?|ISC|0BSD|BSD-[23]-Clause|Apache-2\.0|BlueOak-1\.0\.0|BSL-1\.0|CC0-1\.0|Unlicense|Zlib)$/;

/** Writes the licence of every bundled package to `path`. Throws for a licence that is not permissive. */
export async function writeNotices(builds: readonly BuildResult[], path: string): Promise<void> {
  const bundled = builds
    .flatMap(({ metafile }) => Object.values(metafile?.outputs ?? {}))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([file, { bytesInOutput }]) => (bytesInOutput > 0 && PACKAGE_DIRECTORY.exec(file)?.[1]) || []);
  const packagesByText = new Map<string, Set<string>>();
  for (const { title, text } of await Promise.all([...new Set(bundled)].sort().map(readNotice))) {
    packagesByText.set(text, (packagesByText.get(text) ?? new Set<string>()).add(title));
  }
  const sections = [...packagesByText].map(([text, titles]) => `${[...titles].join("\n")}\n\n${text}\n`);
  const heading = "The files in this directory contain code from these packages, under these licences.\n";
  await writeFile(path, [heading, ...sections].join(`\n${"=".repeat(80)}\n\n`));
}

async function readNotice(directory: string): Promise<{ title: string; text: string }> {
  const manifest = JSON.parse(await readFile(join(directory, "package.json"), "utf8"));
  const { name, version, license = "no licence", author } = manifest;
  const terms = String(license)
    .replace(/[()]/g, "")
    .split(/ (?:AND|OR) /);
  if (!terms.every((term) => PERMISSIVE.test(term)))
    throw new Error(`${name} is under ${license}, and must not be bundled.`);
  const files = (await readdir(directory)).filter((file) => NOTICE_FILE.test(file)).sort();
  const texts = await Promise.all(files.map((file) => readFile(join(directory, file), "utf8")));
  const credit = author ? ` Its author is ${author.name ?? author}.` : "";
  const text =
    texts.join("\n").trim() || `The package holds no licence file, and states ${license}.${credit}`;
  return { title: `${name} ${version} (${license})`, text };
}
