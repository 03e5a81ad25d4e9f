import { mapLeaves } from "./record.ts";
import { escapeRegExp } from "./text.ts";

/** Shorter values are mostly words such as `true`, and masking those would make a text unreadable. */
export const DISTINCTIVE_LENGTH = 8;
export const HIDDEN = "[hidden]";
/** The most bytes that one character takes in any encoding that is masked. */
const MAX_ENCODED_BYTES = 12;
/** A value is matched in pieces, because a certificate is too long for one regular expression. */
const PIECES = /.{1,256}(?:.{1,32}$)?/gsu;
/** The most bytes that any mask matches at once. */
export const MAX_MATCH_BYTES = (256 + 32) * MAX_ENCODED_BYTES;

/** Harmless words that contain "key", "token" or "auth". */
const LOOKALIKES = /author(?!i[sz])|keyword|keyboard|monkey|tokenizer|max.?tokens|(sort|order|group).?key/gi;

export const isSecretName = (name: string): boolean =>
  /key|token|secret|passw|credential|auth|cookie/i.test(name.replace(LOOKALIKES, " "));

const SHORT_ESCAPES: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t", '"': '"', "/": "/", "\\": "\\\\" };
const anyCase = (hex: string) => hex.replace(/[a-f]/gi, (digit) => `[${digit.toLowerCase()}${digit.toUpperCase()}]`);

/** A pattern for a character in any encoding: JSON escapes (which differ by language, and may nest), URL or HTML. */
function encodingsPattern(character: string): string {
  if (/[A-Za-z\d]/.test(character)) return character;
  const escaped = character
    .split("")
    .map((unit) => `\\\\{1,2}u${anyCase(unit.charCodeAt(0).toString(16).padStart(4, "0"))}`);
  const percent = anyCase(Buffer.from(character).toString("hex").replace(/../g, "%$&"));
  const short = SHORT_ESCAPES[character] && `\\\\{1,3}${SHORT_ESCAPES[character]}`;
  return `(?:${[escaped.join(""), percent, short, character === "&" && "&amp;", character === " " && "\\+", escapeRegExp(character)].filter(Boolean).join("|")})`;
}

/** Hides given values in a text, however they are escaped. A short one is hidden only as a whole word. */
export class Mask {
  /** How much further to read, before cutting a text, so that no secret is cut in two. */
  readonly longestBytes: number;
  private readonly patterns: RegExp[];

  constructor(readonly values: string[]) {
    const longestFirst = [...new Set(values.filter(Boolean))].sort((a, b) => b.length - a.length);
    this.longestBytes = (longestFirst[0]?.length ?? 0) * MAX_ENCODED_BYTES;
    const pieces = longestFirst.flatMap((value) => value.match(PIECES) ?? []);
    this.patterns = pieces.map((piece) => {
      const source = [...piece].map(encodingsPattern).join("");
      return new RegExp(piece.length < DISTINCTIVE_LENGTH ? `(?<![A-Za-z0-9])${source}(?![A-Za-z0-9])` : source, "g");
    });
  }

  /** A copy of JSON data, with the values hidden in each of its texts and numbers. */
  hideIn<Data>(data: Data): Data {
    const hideLeaf = (leaf: unknown) => {
      const hidden = this.hide(String(leaf));
      return hidden === String(leaf) ? leaf : hidden;
    };
    return this.patterns.length === 0 ? data : (mapLeaves(data, hideLeaf) as Data);
  }

  /** The first `maxChars`, or fewer if that would end inside a secret. `text` must reach `MAX_MATCH_BYTES` further. */
  startOf(text: string, maxChars: number): string {
    const matches = this.patterns.flatMap((pattern) => [...text.matchAll(pattern)]);
    let end = maxChars;
    for (const { index, 0: match } of matches.sort((a, b) => b.index - a.index))
      if (index < end && end < index + match.length) end = index;
    return text.slice(0, end);
  }

  hide(text: string): string {
    return this.patterns.reduce((masked, pattern) => masked.replace(pattern, HIDDEN), text);
  }
}
