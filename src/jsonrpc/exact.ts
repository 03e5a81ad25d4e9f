/** JSON whose numbers keep their digits: `JSON.parse` rounds 64-bit integers and turns 1.0 into 1. */

const MARK = `exact-number-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** A quick test that lets most texts skip the search for inexact numbers. */
const MAY_BE_INEXACT = /(?:^|[:,[])\s*(?:-?\d+[.eE]|-?\d{16}|-0)/;

/** During `stringifyExact`, whether an `ExactNumber` has been serialized. Undefined at other times. */
let sawExactNumber: boolean | undefined;

/** A number whose digits would change if it were parsed to a double and printed again. */
export class ExactNumber {
  constructor(readonly digits: string) {}

  valueOf(): number {
    return Number(this.digits);
  }

  toString(): string {
    return this.digits;
  }

  toJSON(): string | number {
    if (sawExactNumber === undefined) return this.valueOf();
    sawExactNumber = true;
    return MARK + this.digits;
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

/** `text` with each inexact number replaced by a marked string, or undefined when it has none. */
function markInexactNumbers(text: string): string | undefined {
  if (!MAY_BE_INEXACT.test(text)) return undefined;
  const token = /"|-?\d[\d.eE+-]*/g;
  let marked = "";
  let copied = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === '"') token.lastIndex = endOfString(text, match.index);
    else if (String(Number(found)) !== found) {
      marked += `${text.slice(copied, match.index)}"${MARK}${found}"`;
      copied = token.lastIndex;
    }
  }
  return copied === 0 ? undefined : marked + text.slice(copied);
}

export function parseExact(text: string): unknown {
  // Parsed first in any case, so that a syntax error is about the text as it was given.
  const plain: unknown = JSON.parse(text);
  const marked = markInexactNumbers(text);
  if (marked === undefined) return plain;
  // Not with a reviver, which is slow and recurses.
  const root: Record<string, unknown> = { value: JSON.parse(marked) };
  for (let holders = [root], holder = holders.pop(); holder; holder = holders.pop()) {
    for (const key of Object.keys(holder)) {
      const value = holder[key];
      if (typeof value === "string" && value.startsWith(MARK)) holder[key] = new ExactNumber(value.slice(MARK.length));
      else if (typeof value === "object" && value) holders.push(value as Record<string, unknown>);
    }
  }
  return root.value;
}

export function stringifyExact(value: unknown, indent?: number): string {
  sawExactNumber = false;
  try {
    const text = JSON.stringify(value, null, indent);
    return sawExactNumber ? text.replace(MARKED, "$1") : text;
  } finally {
    sawExactNumber = undefined;
  }
}
