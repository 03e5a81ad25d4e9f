import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";
import { attempt } from "../base/attempt.ts";

interface Statement {
  text: string;
  /** The table that a header opens, or the full key that a line sets. A blank line or a comment has none. */
  path?: string[];
  header?: boolean;
}

const parses = (text: string) => attempt(() => parse(text)) !== undefined;

/** The keys down to the only value of a parsed statement. */
function pathIn(parsed: unknown): string[] {
  const [entry] = Array.isArray(parsed) || typeof parsed !== "object" ? [] : Object.entries(parsed as object);
  return entry ? [entry[0], ...pathIn(entry[1])] : [];
}

/** The first match of `pattern` outside a string. It is outside if the text before it, with `completion`, parses. */
const indexOutsideStrings = (text: string, pattern: RegExp, completion = "") =>
  [...text.matchAll(pattern)].find(({ index }) => parses(text.slice(0, index) + completion))?.index;

const keyEnd = (text: string) => (indexOutsideStrings(text, /=/g, "= 0") as number) + 1;

/** A statement is the fewest whole lines that parse by themselves, so the parser alone decides what is in a string. */
function statementsOf(document: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  let text = "";
  for (const line of document.split(/(?<=\n)/)) {
    text += line;
    if (!parses(text)) continue;
    if (/^\s*\[/.test(text)) {
      table = pathIn(parse(text));
      statements.push({ text, path: table, header: true });
    } else if (/^\s*(#|$)/.test(text)) statements.push({ text });
    else statements.push({ text, path: [...table, ...pathIn(parse(`${text.slice(0, keyEnd(text))} 0`))] });
    text = "";
  }
  return statements;
}

/**
 * `document` with `value`, which is no table, at `path`. Only that line changes. A table that is written inline or with
 * dotted keys cannot be added to in this way, so the caller must check the result.
 */
export function setInToml(document: string, path: string[], value: unknown, eol: string): string {
  const statements = statementsOf(document);
  const at = (wanted: string[]) => statements.findIndex((each) => isDeepStrictEqual(each.path, wanted));
  const withLineEnd = (text: string) => (/[^\n]$/.test(text) ? text + eol : text);
  const texts = statements.map(({ text }) => text);
  const table = path.slice(0, -1);
  const line = stringify({ [path.at(-1) as string]: value }).trim();

  const old = texts[at(path)];
  if (old !== undefined) {
    const valueEnd = old.slice(0, indexOutsideStrings(old, /#/g)).trimEnd().length;
    texts[at(path)] = old.slice(0, keyEnd(old)) + line.slice(keyEnd(line)) + old.slice(valueEnd);
    return texts.join("");
  }

  const header = at(table);
  if (header === -1) return `${withLineEnd(document)}${document && eol}[${table.join(".")}]${eol}${line}${eol}`;
  const next = statements.findIndex((each, index) => index > header && each.header);
  const last = statements.slice(0, next === -1 ? undefined : next).findLastIndex((each) => each.path);
  texts[last] = withLineEnd(texts[last] as string) + line + eol;
  return texts.join("");
}
