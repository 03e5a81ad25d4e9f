import { parse, TomlError } from "smol-toml";
import { Failure } from "../base/failure.ts";
import { readTextFile } from "./read-text.ts";

export function parseToml(text: string, path: string): unknown {
  try {
    // Cloned, because the parser's tables have no prototype.
    return structuredClone(parse(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's own message goes on to quote the lines around, which may hold secrets.
    throw new Failure(`${path}, line ${error.line}, column ${error.column}: ${error.message.split("\n")[0]}`);
  }
}

export const readToml = (path: string): unknown => parseToml(readTextFile(path), path);
