/** Reads YAML with every scalar's text, so that `007` and a 64-bit integer lose nothing before their type is known. */
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  type Scalar,
  visit,
} from "yaml";
import { Failure } from "../base/failure.ts";
import { isObject } from "../base/record.ts";
import { Untyped } from "../inspect/typed-arguments.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import type { Path } from "./paths.ts";

/** Aliases that refer to each other can stand for any amount of data. */
const MAX_ALIASES = 100_000;
const MAX_DEPTH = 200;
const DECIMAL = /^([-+]?)0*(?=\.?\d)(\d*)(?:\.(\d*))?([eE][-+]?\d+)?$/;

/** For a line with a syntax error, what the library's message does not tell. */
const HINTS: [RegExp, string][] = [
  [/\r./, "Save the file with LF or CRLF line ends, not CR."],
  [/^ *```/, "Remove the Markdown fence."],
  [/\u00a0/, "This line has a no-break space."],
  [/[{[].*\$\{/, "Within { } or [ ], put quotes around a text that has a variable."],
];

export interface Place {
  node: unknown;
  key?: unknown;
  parent?: unknown;
}

/** What an unquoted scalar is in YAML 1.2. `.inf` and `.nan` stay texts, since JSON has neither. */
export function plainValueOf(text: string): unknown {
  if (/^(~|null|Null|NULL|)$/.test(text)) return null;
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return text.toLowerCase() === "true";
  if (/^0(x[\da-fA-F]+|o[0-7]+)$/.test(text)) return parseExact(BigInt(text).toString());
  const [number, sign, whole, fraction, exponent = ""] = DECIMAL.exec(text) ?? [];
  return number
    ? parseExact(`${sign === "-" ? sign : ""}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent}`)
    : text;
}

/** The library looks up LOG_TOKENS and LOG_STREAM at each token, which is slow, and prints to stdout if one is set. */
export function withoutDebugOutput<T>(parse: () => T): T {
  const { env } = process;
  process.env = {};
  try {
    return parse();
  } finally {
    process.env = env;
  }
}

const isMerge = ({ key }: Pair) => isScalar(key) && key.type === "PLAIN" && key.value === "<<";

export class YamlFile {
  /** All of it, with each unquoted scalar as an `Untyped`. */
  readonly data: unknown;
  readonly document: Document.Parsed;
  private readonly lines = new LineCounter();
  private readonly targets = new Map<unknown, Node | undefined>();
  private aliases = 0;

  constructor(
    readonly name: string,
    readonly text: string,
  ) {
    this.document = withoutDebugOutput(() =>
      parseDocument(text, { schema: "failsafe", lineCounter: this.lines, prettyErrors: false }),
    );
    const [error] = this.document.errors;
    if (error) {
      const { line } = this.lines.linePos(error.pos[0]);
      const hint = HINTS.find(([pattern]) => pattern.test(text.split("\n")[line - 1] ?? ""))?.[1];
      throw new Failure(`${name}:${line}: ${error.message.replace(/;.*/s, "")}${hint ? `. ${hint}` : ""}`);
    }
    // In one pass, since the library searches the whole document for each alias.
    const anchors = new Map<string, Node>();
    if (text.includes("&"))
      visit(this.document, {
        Node: (_, node) => {
          if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
          else if (node.anchor) anchors.set(node.anchor, node);
        },
      });
    this.data = this.dataOf(this.document.contents, 0);
  }

  get hasAliases(): boolean {
    return this.targets.size > 0;
  }

  /** The node at `path` and its key, or else the last on the way there. */
  find(path: Path): Place {
    let found: Place = { node: this.document.contents };
    for (const step of path) {
      const child = this.childOf(found.node, step);
      if (!child) break;
      found = child;
    }
    return found;
  }

  lineOf(path: Path): number {
    const { node, key } = this.find(path);
    return this.lineOfNode(key ?? node);
  }

  failure(path: Path, message: string): Failure {
    return new Failure(`${this.name}:${this.lineOf(path)}: ${message}`);
  }

  private childOf(node: unknown, step: Path[number]): Place | undefined {
    const parent = this.targets.get(node) ?? node;
    if (isSeq(parent)) return step in parent.items ? { node: parent.items[step as number], parent } : undefined;
    if (!isMap(parent)) return undefined;
    const pair = parent.items.find(({ key }) => isScalar(key) && key.value === step);
    if (pair) return { node: pair.value, key: pair.key, parent };
    const merged = parent.items.find(isMerge)?.value;
    return (isSeq(merged) ? merged.items : [merged]).map((each) => this.childOf(each, step)).find(Boolean);
  }

  private refusal(node: unknown, problem: string): Failure {
    return new Failure(`${this.name}:${this.lineOfNode(node)}: ${problem}`);
  }

  /** A mapping's own keys go over those that `<<` brings in, and of those the earlier go over the later. */
  private objectOf(pairs: Pair[], depth: number): unknown {
    const entries = new Map<string, unknown>();
    for (const pair of pairs) {
      const [key, value] = [this.dataOf(pair.key, depth), this.dataOf(pair.value, depth)];
      if (isObject(key) || Array.isArray(key))
        throw this.refusal(pair.key, "A key must be a text. Quote a value that starts with { or [.");
      if (pair.value === null)
        throw this.refusal(
          pair.key,
          `'${key}' is a key with no value. Put a space after a colon, and quote a text that has a comma.`,
        );
      if (!isMerge(pair)) entries.set(String(key), value);
      else
        for (const merged of [value].flat()) {
          if (!isObject(merged)) throw this.refusal(pair.key, "<< takes a mapping or a list of mappings.");
          for (const [name, inner] of Object.entries(merged)) if (!entries.has(name)) entries.set(name, inner);
        }
    }
    return Object.fromEntries(entries);
  }

  private lineOfNode(node: unknown): number {
    return this.lines.linePos((node as Node | null)?.range?.[0] ?? 0).line;
  }

  private dataOf(node: unknown, depth: number): unknown {
    const refuse = (problem: string) => this.refusal(node, problem);
    if (depth > MAX_DEPTH) throw refuse(`The data is nested more than ${MAX_DEPTH} deep, or refers to itself.`);
    if (isAlias(node)) {
      const target = this.targets.get(node);
      if (!target) throw refuse(`No anchor &${node.source} comes before this alias.`);
      if (++this.aliases > MAX_ALIASES) throw refuse(`Aliases are used more than ${MAX_ALIASES} times.`);
      return this.dataOf(target, depth + 1);
    }
    if (isSeq(node)) return node.items.map((item) => this.dataOf(item, depth + 1));
    if (isMap(node)) return this.objectOf(node.items, depth + 1);
    const { value = "", type = "PLAIN", tag } = (node ?? {}) as Partial<Scalar>;
    if (tag && tag !== "tag:yaml.org,2002:str")
      throw refuse(`The tag ${tag} is not supported. To keep a text as it is, quote it.`);
    return type === "PLAIN" && !tag ? new Untyped(String(value), plainValueOf(String(value))) : value;
  }
}
