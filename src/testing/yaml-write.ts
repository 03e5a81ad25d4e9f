/** Edits a test file's text in place, so that its comments, spacing and all else stay as they are. */
import { existsSync, readFileSync } from "node:fs";
import {
  Document,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  type Node,
  Pair,
  Parser,
  Scalar,
  YAMLMap,
  YAMLSeq,
} from "yaml";
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { asArray, asObject, isObject, type JsonObject } from "../base/record.ts";
import { writeFileAtomically } from "../base/write-file.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import { parseExact, stringifyExact } from "../jsonrpc/exact.ts";
import { FORMAT } from "./format.ts";
import { type Path, valueAt } from "./paths.ts";
import { asValues, parseTests } from "./test-file.ts";
import { type Place, plainValueOf, withoutDebugOutput, type YamlFile } from "./yaml-read.ts";

/** A collection that is shorter than this in JSON goes on one line. */
const ONE_LINE_CHARS = 70;

interface Edit {
  start: number;
  end: number;
  text: string;
}

/** The edits after which the file has `value` at `path`. */
interface Change {
  path: Path;
  value: unknown;
  edits: Edit[];
}

/** With `blocks`, a text of several lines is written as such. That needs the rest of its last line to be free. */
function nodeOf(value: unknown, blocks: boolean, inFlow: boolean): Node {
  if (Array.isArray(value) || isObject(value)) {
    const flow = inFlow || (stringifyExact(value).length < ONE_LINE_CHARS && !stringifyExact(value).includes("\\n"));
    const inner = (item: unknown) => nodeOf(item, blocks, flow);
    if (Array.isArray(value)) return Object.assign(new YAMLSeq(), { flow, items: value.map(inner) });
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.assign(new YAMLMap(), {
      flow,
      items: entries.map(([key, item]) => new Pair(nodeOf(key, false, flow), inner(item))),
    });
  }
  const scalar = new Scalar(typeof value === "string" ? value : stringifyExact(value));
  if (typeof value !== "string") return scalar;
  const isBlock =
    blocks && !inFlow && /^\S.*\n.*\S\n?$/s.test(value) && !/[^\P{C}\n]|[ \t]\n|[\u2028\u2029]/u.test(value);
  if (isBlock) scalar.type = Scalar.BLOCK_LITERAL;
  else if (plainValueOf(value) !== value || !/^[\p{L}_][\p{L}\d _./!?()=-]*(?<! )$/u.test(value))
    scalar.type = Scalar.QUOTE_DOUBLE;
  return scalar;
}

function render(node: Node): string {
  const document = new Document(undefined, { schema: "failsafe" });
  document.contents = node;
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd();
  // JSON leaves these as they are, and other readers of YAML refuse them. They occur only within quotes.
  return text.replace(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const inBlockStyle = (node: Node) => Object.assign(node, { flow: false });
const indented = (text: string, columns: number) => text.replace(/\n(?=.)/g, `\n${" ".repeat(columns)}`);
const columnAt = (text: string, offset: number) => offset - text.lastIndexOf("\n", offset - 1) - 1;
const rangeOf = (node: unknown) => (node as Node).range as [number, number, number];

function lastValueOf(node: unknown): unknown {
  const last = isCollection(node) && !node.flow ? node.items.at(-1) : undefined;
  return last ? lastValueOf(isMap(node) ? (last as Pair).value : last) : node;
}

/** Where its last value ends, before the line break or comment that follows. */
function endOf(node: unknown, text: string): number {
  const [start, end] = rangeOf(lastValueOf(node));
  return start + text.slice(start, end).replace(/\r?\n$/, "").length;
}

function commentsIn(token: unknown): { offset: number; source: string }[] {
  if (asObject(token).type === "comment") return [token as { offset: number; source: string }];
  return typeof token === "object" && token ? Object.values(token).flatMap(commentsIn) : [];
}

const commentsOf = new WeakMap<YamlFile, ReturnType<typeof commentsIn>>();

/** The comments of a part that is replaced, each as a line to go above it. */
function commentLines(yaml: YamlFile, start: number, end: number): string {
  if (!yaml.text.slice(start, end).includes("#")) return "";
  const all = commentsOf.get(yaml) ?? commentsIn(withoutDebugOutput(() => [...new Parser().parse(yaml.text)]));
  commentsOf.set(yaml, all);
  const within = all.filter(({ offset }) => offset >= start && offset < end).sort((a, b) => a.offset - b.offset);
  return within.map(({ source }) => `${source}\n`).join("");
}

/** The end of the line at `offset`, or of the last comment or line of spaces after it that is indented beyond `column`. */
function endOfNotes(text: string, offset: number, column: number): number {
  const line = /[^\r\n]*/y;
  line.lastIndex = offset;
  line.test(text);
  let end = line.lastIndex;
  const note = /\r?\n([ \t]*)(?:#[^\r\n]*)?(?![^\r\n])/y;
  note.lastIndex = end;
  for (let match = note.exec(text); match; match = note.exec(text))
    if ((match[1] as string).length > column) end = note.lastIndex;
  return end;
}

function pairEdit(yaml: YamlFile, { node, key, parent }: Place, value: unknown): Edit {
  const { text } = yaml;
  const [start, keyEnd] = rangeOf(key);
  const [end, column] = [endOf(node, text), columnAt(text, start)];
  // A block of text would take in what follows on its last line, or further in below it.
  const blocks = /^[\r\n]?$/.test(text.charAt(end)) && endOfNotes(text, end, column) === end;
  const inner = nodeOf(value, blocks, isMap(parent) && parent.flow === true);
  inner.anchor = (node as Node).anchor as string;
  const rest = render(Object.assign(new YAMLMap(), { items: [new Pair(new Scalar("k"), inner)] })).slice(1);
  return { start, end, text: indented(commentLines(yaml, start, end) + text.slice(start, keyEnd) + rest, column) };
}

/** Where a collection keeps its keys, only the values that differ are written. Undefined if a list's item cannot be. */
function editsFor(yaml: YamlFile, path: Path, old: unknown, value: unknown): Edit[] | undefined {
  if (sameJson(old, value)) return [];
  const place = yaml.find(path);
  const keysOf = (data: unknown) =>
    isObject(data) ? Object.keys(data).sort() : Array.isArray(data) && data.map((_, index) => index);
  const keys = keysOf(value);
  if (keys && isCollection(place.node) && !place.node.has("<<") && sameJson(keys, keysOf(old))) {
    const inner = keys.map((key) => editsFor(yaml, [...path, key], valueAt(old, [key]), valueAt(value, [key])));
    if (inner.every((edits) => edits !== undefined)) return inner.flat();
  }
  return place.key ? [pairEdit(yaml, place, value)] : undefined;
}

export function replacement(yaml: YamlFile, path: Path, value: unknown): Change {
  return { path, value, edits: editsFor(yaml, path, asValues(valueAt(yaml.data, path)), value) ?? [] };
}

function appendEdit(yaml: YamlFile, tests: object[]): Edit {
  const { text } = yaml;
  const { node, key, parent } = yaml.find(["tests"]);
  const list = render(
    Object.assign(new YAMLSeq(), { items: tests.map((test) => inBlockStyle(nodeOf(test, true, false))) }),
  );
  const insertion = (start: number, lines: string) => ({ start, end: start, text: lines });
  if (!key) {
    const lineBreak = /(^|\n)$/.test(text) ? "" : "\n";
    return insertion(text.length, `${lineBreak}version: ${FORMAT}\n${indented(`tests:\n${list}`, 2)}\n`);
  }
  const items = isSeq(node) ? node.items : [];
  const inFlow = () => tests.map((test) => render(nodeOf(test, false, true))).join(", ");
  if (items.length > 0 && (node as YAMLSeq).flow) return insertion(endOf(items.at(-1), text), `, ${inFlow()}`);
  if (items.length > 0) {
    const [start] = rangeOf(node);
    const [end, column, last] = [endOf(node, text), columnAt(text, start), lastValueOf(node)];
    const keepsBlankLines = isScalar(last) && /^[|>]\d?\+/.test(text.slice(rangeOf(last)[0]));
    const isSpaced = /\n[ \t]*\r?\n[ \t]*- /.test(text.slice(start, end));
    const lines = (keepsBlankLines || !isSpaced ? "\n" : "\n\n") + list.replace(/\n- /g, isSpaced ? "\n$&" : "$&");
    return insertion(endOfNotes(text, end, column), indented(lines, column));
  }
  if (isMap(parent) && parent.flow) return pairEdit(yaml, { node, key, parent }, tests);
  const [start, keyEnd] = rangeOf(key);
  const column = columnAt(text, start);
  const end = endOfNotes(text, Math.max(endOf(node, text), keyEnd), column);
  const lines = `${text.slice(start, keyEnd)}:\n${commentLines(yaml, start, end)}${list}`;
  return { start, end, text: indented(lines, column + 2) };
}

export function appending(yaml: YamlFile, tests: object[]): Change {
  const old = asArray(asValues(asObject(yaml.data).tests));
  return { path: ["tests"], value: [...old, ...tests], edits: [appendEdit(yaml, tests)] };
}

/** An anchor can carry an edit to other tests, so the new text must read as the old with the changes and no others. */
function requireOnly(changes: Change[], yaml: YamlFile, edited: string): void {
  const wanted = { tests: asValues(asObject(yaml.data).tests) };
  for (const { path, value } of changes)
    (valueAt(wanted, path.slice(0, -1)) as JsonObject)[path.at(-1) as string] = value;
  const read = attempt(() => asArray(asValues(asObject(parseTests(yaml.name, edited).yaml.data).tests)));
  const index = asArray(wanted.tests).findIndex((test, at) => !sameJson(parseExact(stringifyExact(test)), read?.[at]));
  if (index < 0) return;
  if (!yaml.hasAliases) parseTests(`${yaml.name}, as it would be`, edited);
  throw yaml.failure(
    read ? ["tests", index] : (changes[0]?.path ?? []),
    yaml.hasAliases
      ? "The file was not written: an anchor shares data here between tests that now need different values. Give each its own."
      : "The file was not written, since this test would not read back as it should.",
  );
}

/** Makes the changes and writes the file, with the line ends and the byte order mark that it had. */
export function writeEdits(path: string, yaml: YamlFile, changes: Change[]): void {
  const { name, text } = yaml;
  const old = existsSync(path) ? readFileSync(path, "utf8") : "";
  if (old.replace(/^\uFEFF/, "") !== text) throw new Failure(`${name} was changed meanwhile, so it was not written.`);
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  let [edited, copied] = ["", 0];
  for (const edit of changes.flatMap(({ edits }) => edits).sort((a, b) => a.start - b.start)) {
    // Tests that share an expectation through an alias each edit the same place.
    if (edit.start < copied) continue;
    edited += text.slice(copied, edit.start) + edit.text.replaceAll("\n", lineEnd);
    copied = edit.end;
  }
  edited += text.slice(copied);
  if (!edited.endsWith("\n")) edited += lineEnd;
  requireOnly(changes, yaml, edited);
  writeFileAtomically(path, old.slice(0, old.length - text.length) + edited);
}
