import { Failure } from "../base/failure.ts";
import { mapLeaves } from "../base/record.ts";
import { Mask } from "../base/secrets.ts";
import { escapeRegExp } from "../base/text.ts";
import { Untyped } from "../inspect/typed-arguments.ts";
import { isNumeric, sameJson } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";

/** Before a `{`, each `$$` is one `$` of the text. So `$${A}` is the text `${A}`, and `$$${A}` a `$` and A's value. */
const REFERENCE = /(?<!\$)(\$+)\{(?:([A-Za-z_]\w*)\})?/g;
const WHOLE_REFERENCE = /^\$\{([A-Za-z_]\w*)\}$/;
const BEFORE_BRACE = /(?<!\$)\$+(?=\{)/g;
const BEFORE_BRACE_OR_END = /(?<!\$)\$+(?=\{|$)/g;

const textOf = (value: unknown) => (typeof value === "string" ? value : stringifyExact(value));

/** What `${NAME}` stands for in one file: a value that an earlier test has kept, or else a variable of the server's. */
export class Variables {
  readonly kept = new Map<string, unknown>();
  readonly mask: Mask;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly secrets: string[],
  ) {
    this.mask = new Mask(secrets);
  }

  /** `quote` is applied to what is put in. */
  inText(text: string, quote = (value: string) => value): string {
    if (!text.includes("${")) return text;
    return text.replace(REFERENCE, (found, { length }: string, name) =>
      name && length % 2 === 1 ? "$".repeat(length >> 1) + quote(textOf(this.lookUp(name))) : found.slice(length >> 1),
    );
  }

  /** A scalar that is nothing but a reference keeps the value's type, and is `Untyped` unless that is a collection. */
  expand(data: unknown): unknown {
    return mapLeaves(data, (leaf) => {
      const text = leaf instanceof Untyped ? leaf.text : leaf;
      if (typeof text !== "string" || !text.includes("${")) return leaf;
      const name = WHOLE_REFERENCE.exec(text)?.[1];
      if (!name) return this.inText(text);
      const value = this.lookUp(name);
      return value !== null && typeof value === "object" && !isNumeric(value)
        ? value
        : new Untyped(textOf(value), value);
    });
  }

  /** The reverse, for data that goes into a file: with references for the secrets, and for the variables that `old` uses. */
  conceal(data: unknown, old?: unknown): unknown {
    const used = [...stringifyExact(old ?? null).matchAll(REFERENCE)].flatMap(([, dollars = "", name]) =>
      name && dollars.length % 2 === 1 ? name : [],
    );
    const holdsSecret = ([, value]: [string, unknown]) => this.secrets.some((secret) => String(value).includes(secret));
    const pairs = [
      ...Object.entries(this.env).filter(holdsSecret),
      ...used.map((name) => [name, this.lookUp(name)] as const),
    ];
    const names = new Map(pairs.map(([name, value]) => [textOf(value), name]));
    names.delete("");
    // A short value, such as an id of 1, is replaced only where it stands alone.
    const patternOf = (text: string) =>
      this.secrets.includes(text) ? escapeRegExp(text) : `(?<!\\w)${escapeRegExp(text)}(?!\\w)`;
    const patterns = [...names.keys()].sort((a, b) => b.length - a.length).map(patternOf);
    const known = new RegExp(`(${patterns.join("|") || "(?!)"})`);
    const inText = (text: string) =>
      text
        .split(known)
        .map((part, index, { length }) =>
          index % 2 === 1
            ? `\${${names.get(part)}}`
            : // What is left has no variable, or is encoded, and must still not be written.
              this.mask.hide(part).replace(index < length - 1 ? BEFORE_BRACE_OR_END : BEFORE_BRACE, "$&$&"),
        )
        .join("");
    if (typeof data === "string") return inText(data);
    return mapLeaves(data, (leaf) => {
      const name = typeof leaf === "string" || isNumeric(leaf) ? names.get(String(leaf)) : undefined;
      if (name === undefined) return typeof leaf === "string" ? inText(leaf) : this.mask.hideIn(leaf);
      // A reference that stands alone has its value's type, which may not be the leaf's.
      if (sameJson(this.lookUp(name), leaf) || holdsSecret([name, leaf])) return `\${${name}}`;
      return typeof leaf === "string" ? leaf.replace(BEFORE_BRACE, "$&$&") : leaf;
    });
  }

  private lookUp(name: string): unknown {
    const value = this.kept.has(name)
      ? this.kept.get(name)
      : Object.hasOwn(this.env, name)
        ? this.env[name]
        : undefined;
    if (value !== undefined) return value;
    throw new Failure(`\${${name}} is not set, and no earlier test has kept it.`, {
      remedy: `For the text itself, write $\${${name}}.`,
    });
  }
}
