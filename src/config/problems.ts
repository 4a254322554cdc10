import * as z from "zod";
import { suggestAlternative } from "./suggest.ts";

export interface Problem {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

const TYPE_DESCRIPTIONS: Readonly<Record<string, string>> = {
  object: "keys and values, indented under it",
  record: "keys and values, indented under it",
  array: "a list, such as [a, b]",
  string: "text",
  int: "a whole number",
  number: "a number",
  boolean: "true or false",
};

/** Validates `value`, and converts each zod issue to a problem that the file's author can act on. */
export function validateValue<Value>(
  schema: z.ZodType<Value>,
  value: unknown,
): { data: Value } | { problems: Problem[] } {
  // Zod calls the error map only for issues whose schema sets no message, and then drops the schema from the issue.
  // The arrays `keys` and `errors` keep their identity, so they link a final issue to what the error map saw.
  const knownKeys = new Map<readonly string[], string[]>();
  const unionsWithoutMessage = new Set<unknown>();
  const formatIssue: z.core.$ZodErrorMap = (issue) => {
    switch (issue.code) {
      case "unrecognized_keys":
        knownKeys.set(issue.keys, issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : []);
        return undefined;
      case "invalid_union":
        unionsWithoutMessage.add(issue.errors);
        return undefined;
      case "invalid_value":
        return `${JSON.stringify(issue.input)} is not allowed. ${suggestAlternative(issue.input, issue.values.map(String))}`;
      case "invalid_type":
        return `write ${TYPE_DESCRIPTIONS[issue.expected] ?? issue.expected}`;
      default:
        return undefined;
    }
  };

  const convertIssues = (
    issues: readonly z.core.$ZodIssue[],
    parentPath: readonly PropertyKey[],
  ): Problem[] =>
    issues.flatMap((issue): Problem[] => {
      const path = [...parentPath, ...issue.path];
      if (issue.code === "unrecognized_keys") {
        const known = knownKeys.get(issue.keys);
        return issue.keys.map((key) => ({
          path: [...path, key],
          message: known ? `unknown key. ${suggestAlternative(key, known)}` : issue.message,
        }));
      }
      if (issue.code === "invalid_key") return convertIssues(issue.issues, path);
      if (issue.input === undefined && issue.code !== "custom") {
        return [{ path, message: "this key is missing: add it" }];
      }
      if (issue.code === "invalid_union") {
        const matchingBranch = issue.errors.find((branch) => !branch.some(isTypeMismatch));
        if (matchingBranch) return convertIssues(matchingBranch, path);
        if (unionsWithoutMessage.has(issue.errors)) return convertIssues(issue.errors.at(-1) ?? [], path);
      }
      return [{ path, message: issue.message }];
    });

  const parsed = schema.safeParse(value, { error: formatIssue, reportInput: true });
  return parsed.success ? { data: parsed.data } : { problems: convertIssues(parsed.error.issues, []) };
}

function isTypeMismatch(issue: z.core.$ZodIssue): boolean {
  return issue.path.length === 0 && (issue.code === "invalid_type" || issue.code === "invalid_union");
}
