import { readFileSync } from "node:fs";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";

function decode(bytes: Buffer, source: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Failure(`${source} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Reads UTF-8 text and drops its byte order mark. */
export function readTextFile(path: string): string {
  try {
    return decode(readFileSync(path), path);
  } catch (error) {
    if (errnoOf(error) === "ENOENT") throw new Failure(`File not found: ${path}`);
    throw error instanceof Failure ? error : new Failure(`Cannot read ${path}: ${messageOf(error)}`);
  }
}

export async function readInput(path: string): Promise<string> {
  return path === "-" ? decode(Buffer.concat(await process.stdin.toArray()), "The input") : readTextFile(path);
}
