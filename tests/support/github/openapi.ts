import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import addFormats from "ajv-formats";
import { TOOLS } from "../paths.ts";

const PLACEHOLDERS = {
  "date-time": "2027-01-01T00:00:00Z",
  uri: "https://github.invalid/",
  email: "someone@github.invalid",
};

let description = null;
const ajv = addFormats(new Ajv({ strict: false, validateSchema: false, logger: false }));
const validators = new Map();

function loadSpecification() {
  // Ajv takes OpenAPI's `nullable` only beside a `type`, and not as widening an `enum`.
  const fixNullable = (_key, value) => {
    if (value?.nullable !== true || (value.type && !value.enum)) return value;
    const { nullable: _, ...schema } = value;
    return { anyOf: [schema, { type: "null" }] };
  };
  description ??= JSON.parse(readFileSync(join(TOOLS, "github-openapi.json"), "utf8"), fixNullable);
  return description;
}

function resolveReference(node) {
  if (!node?.$ref) return node;
  const [, ...keys] = node.$ref.split("/");
  return resolveReference(keys.reduce((parent, key) => parent[key], loadSpecification()));
}

function validateValue(schema, value, what) {
  if (!validators.has(schema)) {
    validators.set(schema, ajv.compile({ allOf: [schema], components: loadSpecification().components }));
  }
  const validate = validators.get(schema);
  if (!validate(value)) throw new Error(`${what} breaks GitHub's schema: ${ajv.errorsText(validate.errors)}`);
}

/** Adds placeholders for whatever the schema requires and `value` leaves out. */
function addRequiredFields(reference, value) {
  const schema = resolveReference(reference);
  if (value === null || (value === undefined && schema.nullable)) return null;
  if (schema.allOf) return schema.allOf.reduce((sofar, part) => addRequiredFields(part, sofar), value);
  const choices = (schema.anyOf ?? schema.oneOf)?.map(resolveReference);
  if (choices && !schema.properties) {
    const declaresAllKeys = (choice) => Object.keys(value ?? {}).every((key) => choice.properties?.[key]);
    return addRequiredFields(choices.find(declaresAllKeys) ?? choices[0], value);
  }
  if (schema.type === "array") return (value ?? []).map((item) => addRequiredFields(schema.items, item));
  if (schema.type === "object" || schema.properties) {
    const keys = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
    const completeEntry = (key) => [key, addRequiredFields(schema.properties?.[key] ?? {}, value?.[key])];
    return Object.fromEntries([...keys].map(completeEntry));
  }
  const blank = { integer: 1, number: 1, boolean: false }[schema.type];
  return value ?? schema.enum?.[0] ?? blank ?? PLACEHOLDERS[schema.format] ?? "placeholder";
}

/**
 * One REST operation, such as `GET /repos/{owner}/{repo}`. Its methods throw for a request or response that
 * violates the schema.
 */
export function getOperation(route: string) {
  const [method, path] = route.split(" ");
  const operation = loadSpecification().paths[path]?.[method.toLowerCase()];
  if (!operation) throw new Error(`GitHub has no operation ${route}`);
  const getJsonSchema = (message) => resolveReference(message)?.content?.["application/json"]?.schema;
  return {
    checkRequest({ query, body }) {
      const parameters = (operation.parameters ?? [])
        .map(resolveReference)
        .filter((each) => each.in === "query");
      for (const [name, text] of Object.entries(query)) {
        const schema = resolveReference(parameters.find((each) => each.name === name)?.schema);
        if (!schema) throw new Error(`${route} has no parameter ${name}`);
        const value = schema.type === "integer" ? Number(text) : text;
        // Dates in a query use GitHub's search syntax, which the schema calls a date-time.
        if (schema.type !== "boolean" && !schema.format) validateValue(schema, value, `${name} of ${route}`);
      }
      const schema = getJsonSchema(operation.requestBody);
      if (schema) validateValue(schema, body ?? {}, `The request ${route}`);
    },
    completeResponse(status: number, body) {
      if (status >= 400) return body;
      if (!operation.responses[status]) throw new Error(`GitHub never answers ${route} with ${status}`);
      const schema = getJsonSchema(operation.responses[status]);
      if (!schema) return undefined;
      const whole = addRequiredFields(schema, body);
      validateValue(schema, whole, `The answer to ${route}`);
      return whole;
    },
  };
}
