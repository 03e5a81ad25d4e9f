import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { Failure } from "../base/failure.ts";
import { readTextFile } from "./read-text.ts";

/** JSON as editors let people write it, with comments and trailing commas. An empty text has no value. */
function fromJsonc(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return value;
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const problem = printParseErrorCode(first.error)
    .replace(/(?<=.)[A-Z]/g, " $&")
    .toLowerCase();
  throw new Failure(`${path}, line ${lines.length}, column ${(lines.at(-1) as string).length + 1}: ${problem}`);
}

/** The text of the file at `path`, as TOML or JSON according to its name. */
export function parseDataFile(text: string, path: string): unknown {
  try {
    // Cloned, because the parser's tables have no prototype.
    return /\.toml$/i.test(path) ? structuredClone(parseToml(text)) : fromJsonc(text, path);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's own message goes on to quote the lines around, which may hold secrets.
    throw new Failure(`${path}, line ${error.line}, column ${error.column}: ${error.message.split("\n")[0]}`);
  }
}

export const readDataFile = (path: string): unknown => parseDataFile(readTextFile(path), path);
