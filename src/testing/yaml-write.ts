/** Edits a test file's text in place, so that its comments, spacing and all else stay as they are. */
import { existsSync, readFileSync } from "node:fs";
import { Document, isCollection, isMap, isScalar, isSeq, type Node, Pair, Scalar, YAMLMap, YAMLSeq } from "yaml";
import { Failure } from "../base/failure.ts";
import { isObject } from "../base/record.ts";
import { writeFileAtomically } from "../base/write-file.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { FORMAT } from "./format.ts";
import { parseTests } from "./test-file.ts";
import { type Path, plainValueOf, type YamlFile } from "./yaml-read.ts";

/** A collection that is shorter than this in JSON goes on one line. */
const ONE_LINE_CHARS = 70;

interface Edit {
  start: number;
  end: number;
  text: string;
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
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd();
}

const inBlockStyle = (node: Node) => Object.assign(node, { flow: false });
const indented = (text: string, columns: number) => text.replace(/\n(?=.)/g, `\n${" ".repeat(columns)}`);
const columnAt = (text: string, offset: number) => offset - text.lastIndexOf("\n", offset - 1) - 1;
const rangeOf = (node: unknown) => (node as Node).range as [number, number, number];

/** Where its last value ends, before any comment or blank line that follows. */
function endOf(node: unknown, text: string): number {
  const last = isCollection(node) && !node.flow ? node.items.at(-1) : undefined;
  if (last) return endOf(isMap(node) ? ((last as Pair).value ?? (last as Pair).key) : last, text);
  const [start, end] = rangeOf(node);
  return start + text.slice(start, end).trimEnd().length;
}

export function replacement(yaml: YamlFile, path: Path, value: unknown): Edit {
  const { node, key, parent } = yaml.find(path);
  const [start] = rangeOf(key);
  const inFlow = isMap(parent) && parent.flow === true;
  const pair = inBlockStyle(
    Object.assign(new YAMLMap(), {
      items: [new Pair(nodeOf(path.at(-1), false, false), nodeOf(value, false, inFlow))],
    }),
  );
  const { anchor } = node as Node;
  const text = render(pair).replace(/^\w+:/, (head) => (anchor ? `${head} &${anchor}` : head));
  return { start, end: endOf(node, yaml.text), text: indented(text, columnAt(yaml.text, start)) };
}

export function appending(yaml: YamlFile, tests: object[]): Edit {
  const { text } = yaml;
  const { node, key, parent } = yaml.find(["tests"]);
  const list = render(
    Object.assign(new YAMLSeq(), { items: tests.map((test) => inBlockStyle(nodeOf(test, true, false))) }),
  );
  const after = (offset: number, lines: string): Edit => {
    const end = `${text}\n`.slice(offset).search(/\r?\n/) + offset;
    return { start: end, end, text: lines };
  };
  if (!key) {
    const start = text.trimEnd().length;
    return {
      start,
      end: text.length,
      text: `${start > 0 ? "\n" : ""}version: ${FORMAT}\n${indented(`tests:\n${list}`, 2)}\n`,
    };
  }
  const isEmpty = isScalar(node) || (isSeq(node) && node.items.length === 0);
  if (isSeq(node) && node.flow && (!isEmpty || (isMap(parent) && parent.flow))) {
    const start = isEmpty ? rangeOf(node)[0] + 1 : endOf(node.items.at(-1), text);
    return {
      start,
      end: start,
      text: (isEmpty ? "" : ", ") + tests.map((test) => render(nodeOf(test, false, true))).join(", "),
    };
  }
  if (!isEmpty) {
    const gap = /\n\s*\n\s*- /.test(text.slice(rangeOf(node)[0])) ? "\n" : "";
    const lines = `\n${list}`.replace(/\n- /g, `${gap}$&`);
    const keepsBlankLines = /[|>]\d?\+/.test(text.slice(rangeOf((node as YAMLSeq).items.at(-1))[0]));
    const end = keepsBlankLines ? Math.max(0, rangeOf(node)[1] - 1) : endOf(node, text);
    return after(end, indented(keepsBlankLines ? `\n${list}` : lines, columnAt(text, rangeOf(node)[0])));
  }
  const [start, rest] = [rangeOf(key)[0], after(Math.max(endOf(node, text), rangeOf(key)[1]), "")];
  const comment = /[ \t]+#.*/.exec(text.slice(start, rest.end))?.[0] ?? "";
  return { start, end: rest.end, text: indented(`tests:${comment}\n${list}`, columnAt(text, start) + 2) };
}

/** Applies the edits and writes the file, with the line ends and the byte order mark that it had. */
export function writeEdits(path: string, { name, text }: YamlFile, edits: Edit[]): void {
  const old = existsSync(path) ? readFileSync(path, "utf8") : "";
  if (old.replace(/^\uFEFF/, "") !== text) throw new Failure(`${name} was changed meanwhile, so it was not written.`);
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  // Tests that share an expectation through an alias each edit the same place.
  const distinct = [...new Map(edits.map((edit) => [edit.start, edit])).values()].sort((a, b) => b.start - a.start);
  const edited = distinct.reduce(
    (all, edit) => all.slice(0, edit.start) + edit.text.replaceAll("\n", lineEnd) + all.slice(edit.end),
    text,
  );
  const whole = edited.endsWith("\n") ? edited : edited + lineEnd;
  parseTests(`${name}, as it would be`, whole);
  writeFileAtomically(path, old.slice(0, old.length - text.length) + whole);
}
