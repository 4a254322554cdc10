import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { createConfigJsonSchema } from "../../src/config/json-schema.ts";
import { parseConfig } from "../../src/config/load.ts";
import { expandTasks, requireMatches, selectTasks } from "../../src/config/tasks.ts";
import { UserError } from "../../src/util/errors.ts";
import { ROOT } from "../support/paths.ts";

const parseText = (text: string) => parseConfig(text, "noisegate.yml");
const TASK = "tasks:\n  pack:\n    run: ./pack\n";
const FULL = `threshold: 2.5%\nbudget: 1h30m\nbuild: make\n${TASK}    timeout: 500ms\n    tags: quick\n`;

test("percentages, times and short forms are read into fractions, seconds and lists", () => {
  expect(parseText(FULL)).toMatchObject({
    threshold: 0.025,
    budget: 5400,
    build: { run: "make", cache: true },
    tasks: { pack: { timeout: 0.5, tags: ["quick"], mode: "auto" } },
  });
  expect(parseText(TASK)).toMatchObject({ threshold: 0.05, budget: 600, inconclusive: "fail" });
});

test.each([
  ["a byte-order mark", `\ufeff${FULL}`],
  ["CRLF", FULL.replaceAll("\n", "\r\n")],
  ["a decimal comma and a space", FULL.replace("2.5%", "2,5 %")],
  ["a time in words", FULL.replace("1h30m", "90 minutes")],
  ["JSON", JSON.stringify(parse(FULL))],
])("a file with %s reads as the clean one does", (_, text) => {
  expect(parseText(text)).toEqual(parseText(FULL));
});

test("values reach commands as they were typed", () => {
  const config = parseText("tasks:\n  t:\n    run: true\n    matrix: { PYTHON: [3.10, 3.9, 010] }\n");
  expect(expandTasks(config).map(({ run, env }) => `${run} ${env.PYTHON}`)).toEqual([
    "true 3.10",
    "true 3.9",
    "true 010",
  ]);
});

test.each([
  [`treshold: 5%\n${TASK}`, /^noisegate.yml:1:1: treshold: unknown key. Did you mean "threshold"\?$/],
  [`${TASK}    Timeout: 2m\n`, /:4:5: tasks.pack.Timeout: unknown key. Did you mean "timeout"/],
  [`${TASK}    mode: lokstep\n`, /:4:5: tasks.pack.mode: .*Did you mean "lockstep"/],
  [`threshold: 0.05\n${TASK}`, /:1:1: threshold: write a percentage .* such as 5%/],
  [`threshold: 0%\n${TASK}`, /above zero/],
  [`budget: 10\n${TASK}`, /:1:1: budget: write a time .* with its unit/],
  ["tasks:\n  pack:\n    format: json\n", /:2:3: tasks.pack.run: this key is missing/],
  ["tasks:\n  pack: ./pack\n", /:2:3: tasks.pack: write keys and values/],
  ["", /tasks: this key is missing/],
  ["tasks: {}\n", /add a task/],
  [`${TASK}  pack:\n    run: x\n`, /:4:3: this key is given twice/],
  ["tasks:\n\tpack: {}\n", /:2:1: Tabs/],
  ["tasks:\n  a:\n    run: !grep x\n", /:3:10: .*quote text/],
  [`build: { run: make, cachekey: x }\n${TASK}`, /build.cachekey: unknown key. Did you mean "cacheKey"/],
  [`build: [make]\n${TASK}`, /:1:1: build: write one value/],
  [`${TASK}    format: json\n    mode: lockstep\n`, /:5:5: tasks.pack.mode: lockstep pauses a command/],
  [`${TASK}    output: out.json\n`, /add `format: auto`/],
  [`${TASK}    matrix: { thread-count: [1] }\n`, /:4:15: .*environment variable/],
  [`${TASK}    format: auto\n    output: /home/*.json\n`, /keep a glob inside the checkout/],
  [`${TASK}    matrix: { N: [1, 1] }\n`, /listed twice/],
  [`${TASK}    cluster: big\n`, /:4:5: .*no such cluster/],
  [`${TASK}    services: { db: { run: x, forbid: ["("] } }\n`, /forbid.0: Invalid regular expression/],
  [`${TASK}    services: { a: { run: x, after: b }, b: { run: x, after: a } }\n`, /depends on itself/],
  [
    `${TASK}    services: { api: { run: x, after: bd }, db: { run: x } }\n`,
    /no service "bd". Did you mean "db"/,
  ],
])("an error has its location and a remedy: %j", (text, message) => {
  expect(() => parseText(text)).toThrow(message);
});

test("a YAML bomb and an oversized file are refused", () => {
  const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
  expect(() => parseText(["a0: &a0 x", ...levels].join("\n"))).toThrow(
    /noisegate.yml: Excessive alias count/,
  );
  expect(() => parseText("#".repeat(1_000_001))).toThrow(/limit of 1 MB/);
});

test("a damaged file is read or refused with a message, and never crashes", async () => {
  const damage = fc.tuple(fc.nat(FULL.length), fc.nat(20), fc.string());
  await fc.assert(
    fc.property(damage, ([at, length, inserted]) => {
      try {
        expect(parseText(FULL.slice(0, at) + inserted + FULL.slice(at + length)).threshold).toBeGreaterThan(
          0,
        );
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

describe("choosing tasks", () => {
  const tasks = expandTasks(
    parseText(`${TASK}  load:\n    run: x\n    tags: [db]\n    matrix: { N: [1, 8], MIX: [r] }\n`),
  );
  const selectTaskNames = (selection: object) => selectTasks(tasks, selection).map(({ name }) => name);

  test("goes by definition, full name, glob or tag", () => {
    const loads = ["load[N=1,MIX=r]", "load[N=8,MIX=r]"];
    expect(selectTaskNames({})).toEqual(["pack", ...loads]);
    expect(selectTaskNames({ tasks: ["load"] })).toEqual(loads);
    expect(selectTaskNames({ tags: ["db"] })).toEqual(loads);
    expect(selectTaskNames({ tasks: ["load[N=8,MIX=r]"] })).toEqual([loads[1]]);
    expect(selectTaskNames({ tasks: ["load[N=8*", "p*"] })).toEqual(["pack", loads[1]]);
  });

  test("refuses a name or tag that matches nothing", () => {
    expect(() => requireMatches(tasks, { tasks: ["pack", "laod"] })).toThrow('Did you mean "load"');
    expect(() => requireMatches(tasks, { tags: ["nightly"] })).toThrow('No task has the tag "nightly"');
  });
});

test("the JSON Schema is the generated one (npm run schema), and agrees with the parser", () => {
  const schema = JSON.parse(readFileSync(join(ROOT, "noisegate.schema.json"), "utf8"));
  expect(schema).toEqual(createConfigJsonSchema());
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema);
  expect(validate(parse(FULL))).toBe(true);
  expect(validate(parse(FULL.replace("2.5%", "2.5")))).toBe(false);
});

test("a task is never dropped for its name", () => {
  const text = "tasks:\n  a: { run: x }\n  __proto__: { run: x }";
  expect(() => parseConfig(text, "noisegate.yml")).toThrow('noisegate.yml:3:3: "__proto__" cannot be a name');
});

test.each([
  ['tasks: { t: { run: a, matrix: { N: [1] } }, "t[N=1]": { run: b } }', 'also makes a task named "t[N=1]"'],
  ["env: { PATH: bin:$PATH }\ntasks: { t: { run: a } }", "1:8: env.PATH: $PATH is not expanded here"],
  ["tasks: { t: { run: a, env: { LD_LIBRARY_PATH: $PWD/lib } } }", "$PWD is not expanded here"],
  ["tasks: { t: { run: a } }\n---\nthreshold: 1%", "2:1: a second YAML document"],
])("refuses %j", (text, message) => {
  expect(() => parseConfig(text, "noisegate.yml")).toThrow(message);
});
