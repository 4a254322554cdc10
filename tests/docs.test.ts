import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { COMMANDS } from "../src/cli/commands.ts";
import { parseConfig } from "../src/config/load.ts";
import { configSchema } from "../src/config/schema.ts";
import { ROOT } from "./support/paths.ts";

const pages = globSync(["*.md", "docs/*.md", "examples/*/README.md"], { cwd: ROOT }).map((page) => ({
  page,
  text: readFileSync(join(ROOT, page), "utf8"),
}));

const listCodeBlocks = (language: string) =>
  pages.flatMap(({ page, text }) =>
    [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code = ""]) => ({
      page,
      code,
    })),
  );

test("every config in the docs is one that Noisegate accepts", () => {
  const configs = listCodeBlocks("yaml")
    .map(({ page, code }) => ({ page, config: parse(code) }))
    .filter(
      ({ config }) =>
        !Array.isArray(config.tasks) && Object.keys(config).some((key) => key in configSchema.shape),
    );
  expect(configs.length).toBeGreaterThan(10);
  for (const { page, config } of configs) {
    // A fragment to paste leaves out the commands.
    const tasks = Object.entries<object>(config.tasks ?? { any: {} }).map(([name, task]) => [
      name,
      ["harness", "size", "buildTime"].some((key) => key in task) ? task : { run: "true", ...task },
    ]);
    parseConfig(stringify({ ...config, tasks: Object.fromEntries(tasks) }), page);
  }
});

test("every command line in the docs names a real command and its flags", async () => {
  const program = new Command("noisegate");
  for (const load of Object.values(COMMANDS)) (await load()).registerCommand(program);
  const lines = listCodeBlocks("sh").flatMap(({ code }) =>
    [...code.replaceAll("\\\n", "").matchAll(/^(?:sudo |npx )?noisegate ([^#|&\n]*)/gm)].map(
      ([, line = ""]) => line,
    ),
  );
  expect(lines.length).toBeGreaterThan(20);
  for (const line of lines) {
    const words = line.trim().split(/\s+/);
    const command = words.reduce(
      (parent, word) => parent.commands.find((one) => one.name() === word) ?? parent,
      program,
    );
    expect(command, line).not.toBe(program);
    const flags = [command, command.parent].flatMap((one) => one?.options.map(({ long }) => long));
    expect(flags, line).toEqual(expect.arrayContaining(words.filter((word) => word.startsWith("--"))));
  }
});

test("every link between pages leads to a file, and to a heading in it", () => {
  const listHeadingAnchors = (path: string) =>
    [...readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title = ""]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const path = join(ROOT, file ? join(dirname(page), file) : page);
      return existsSync(path) && (!anchor || listHeadingAnchors(path).includes(anchor))
        ? []
        : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
