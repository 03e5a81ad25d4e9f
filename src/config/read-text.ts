import { readFileSync } from "node:fs";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";

/** A file that a person wrote, as text without its byte order mark. */
export function readTextFile(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (errnoOf(error) === "ENOENT") throw new Failure(`File not found: ${path}`);
    if (error instanceof TypeError) throw new Failure(`${path} is not UTF-8 text. Save it as UTF-8.`);
    throw new Failure(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
