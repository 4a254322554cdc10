import { hash } from "node:crypto";

/** Returns the first `length` hexadecimal digits of the SHA-256 digest of `text`. */
export function hashText(text: string, length: number): string {
  return hash("sha256", text).slice(0, length);
}
