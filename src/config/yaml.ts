import {
  type Document,
  type ErrorCode,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from "yaml";
import type * as z from "zod";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { type Problem, validateValue } from "./problems.ts";

const MAX_CHARACTERS = 1_000_000;
const MAX_PROBLEMS_SHOWN = 10;
const SYNTAX_HELP: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: "this key is given twice. Move what is under it to the first.",
  MULTIPLE_DOCS: "a second YAML document starts here. Remove this line.",
};

/** Parses and validates a user's YAML or JSON file. Every error names the file, line and key. */
export function parseYaml<Value>(
  text: string,
  file: string,
  schema: z.ZodType<Value>,
  findSemanticProblems: (value: Value) => Problem[] = () => [],
): Value {
  if (text.length > MAX_CHARACTERS) {
    throw new UserError(`${file} is over the limit of 1 MB. Move long commands into scripts.`);
  }
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const formatLocation = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  // A warning means an unknown tag, as in `run: !grep x`, whose text would be dropped.
  const [syntaxError] = [...document.errors, ...document.warnings];
  if (syntaxError) {
    const general = `${syntaxError.message}. Check the indentation, and quote text that holds ": " or starts with a symbol.`;
    throw new UserError(`${formatLocation(syntaxError.pos[0])}: ${SYNTAX_HELP[syntaxError.code] ?? general}`);
  }
  visit(document, {
    Scalar(key, { value, range }) {
      if (typeof value === "string" && value.includes("\ufffd"))
        throw new UserError(
          `${formatLocation(range?.[0] ?? 0)}: this is not valid UTF-8. Save the file as UTF-8.`,
        );
      // A plain object cannot hold this key, so its value would be lost.
      if (key === "key" && value === "__proto__")
        throw new UserError(
          `${formatLocation(range?.[0] ?? 0)}: "__proto__" cannot be a name. Choose another.`,
        );
    },
  });
  const parsed = validateValue(schema, convertToValue(document, file));
  const problems = "data" in parsed ? findSemanticProblems(parsed.data) : parsed.problems;
  if ("data" in parsed && problems.length === 0) return parsed.data;
  const lines = problems
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ path, message }) =>
      [formatLocation(findOffset(document, path)), path.join("."), message].filter(Boolean).join(": "),
    );
  throw new UserError(lines.join("\n"));
}

function convertToValue(document: Document, file: string): unknown {
  visit(document, {
    // A version such as 3.10 must not reach a command as 3.1.
    Scalar(_key, node) {
      if (typeof node.value === "number" && String(node.value) !== node.source) node.value = node.source;
    },
  });
  try {
    return document.toJS({ maxAliasCount: 1000 }) ?? {};
  } catch (error) {
    throw new UserError(
      `${file}: ${getErrorMessage(error)}. Quote text that starts with *, and use an anchor at most 1,000 times.`,
    );
  }
}

/** Returns the offset in the file of the deepest part of `path` that `document` contains. */
function findOffset(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    let marker: unknown;
    if (isMap(node)) {
      const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
      marker = pair?.key;
      node = pair?.value;
    } else if (isSeq(node)) {
      node = node.items[Number(step)];
      marker = node;
    }
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
  }
  return offset;
}
