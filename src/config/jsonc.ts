import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { Failure } from "../base/failure.ts";
import { readTextFile } from "./read-text.ts";

/** JSON as editors let people write it, with comments and trailing commas. */
export function parseJsonc(text: string, path: string, allowEmptyContent = false): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent });
  const [first] = errors;
  if (!first) return value;
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const problem = printParseErrorCode(first.error)
    .replace(/(?<=.)[A-Z]/g, " $&")
    .toLowerCase();
  throw new Failure(`${path}, line ${lines.length}, column ${(lines.at(-1) as string).length + 1}: ${problem}`);
}

/** As much as can be read of a text that may be broken. */
export const parsePartialJsonc = (text: string): unknown => parse(text);

export const readJsonc = (path: string): unknown => parseJsonc(readTextFile(path), path);
