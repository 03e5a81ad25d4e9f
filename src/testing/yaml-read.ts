/** Reads YAML with every scalar's text, so that `007` and a 64-bit integer lose nothing before their type is known. */
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
} from "yaml";
import { Failure } from "../base/failure.ts";
import { Untyped } from "../inspect/typed-arguments.ts";
import { parseExact } from "../jsonrpc/exact.ts";

/** Aliases that refer to each other can stand for any amount of data. */
const MAX_ALIASES = 100_000;
const MAX_DEPTH = 200;
const DECIMAL = /^([-+]?)0*(?=\.?\d)(\d*)(?:\.(\d*))?([eE][-+]?\d+)?$/;

export type Path = (string | number)[];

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

export class YamlFile {
  readonly document: Document.Parsed;
  private readonly lines = new LineCounter();
  private aliases = 0;

  constructor(
    readonly name: string,
    readonly text: string,
  ) {
    this.document = parseDocument(text, { schema: "failsafe", lineCounter: this.lines, prettyErrors: false });
    const [error] = this.document.errors;
    if (error)
      throw new Failure(`${name}:${this.lines.linePos(error.pos[0]).line}: ${error.message.replace(/;.*/s, "")}`);
  }

  /** All of it, with each unquoted scalar as an `Untyped`. */
  get data(): unknown {
    return this.dataOf(this.document.contents, 0);
  }

  /** The node at `path` and its key, or else the last on the way there. */
  find(path: Path): { node: unknown; key: unknown; parent: unknown } {
    let found = { node: this.document.contents as unknown, key: undefined as unknown, parent: undefined as unknown };
    for (const step of path) {
      const parent = isAlias(found.node) ? found.node.resolve(this.document) : found.node;
      const pair = isMap(parent) ? parent.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      const item = isSeq(parent) ? parent.items[step as number] : undefined;
      if (!pair && !item) break;
      found = { node: pair ? pair.value : item, key: pair?.key, parent };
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

  private lineOfNode(node: unknown): number {
    return this.lines.linePos((node as Node | null)?.range?.[0] ?? 0).line;
  }

  private dataOf(node: unknown, depth: number): unknown {
    const refuse = (problem: string) => new Failure(`${this.name}:${this.lineOfNode(node)}: ${problem}`);
    if (depth > MAX_DEPTH) throw refuse(`The data is nested more than ${MAX_DEPTH} deep, or refers to itself.`);
    if (isAlias(node)) {
      const target = node.resolve(this.document);
      if (!target) throw refuse(`No anchor &${node.source} comes before this alias.`);
      if (++this.aliases > MAX_ALIASES) throw refuse(`Aliases are used more than ${MAX_ALIASES} times.`);
      return this.dataOf(target, depth + 1);
    }
    if (isSeq(node)) return node.items.map((item) => this.dataOf(item, depth + 1));
    if (isMap(node))
      return Object.fromEntries(
        node.items.map(({ key, value }) => [String(this.dataOf(key, depth + 1)), this.dataOf(value, depth + 1)]),
      );
    const { value = "", type = "PLAIN", tag } = (node ?? {}) as Partial<Scalar>;
    if (tag && tag !== "tag:yaml.org,2002:str")
      throw refuse(`The tag ${tag} is not supported. To keep a text as it is, quote it.`);
    return type === "PLAIN" && !tag ? new Untyped(String(value), plainValueOf(String(value))) : value;
  }
}
