/**
 * Checks JSON as its bytes arrive, in any chunks, and notes where the members of the top two levels lie.
 * It accepts exactly what `JSON.parse` accepts, builds no values and copies nothing.
 */

/** An outline is a flat run of entries in document order. These are the fields of one entry. */
export const DEPTH = 0;
export const KEY_START = 1;
export const KEY_END = 2;
export const KEY_ESCAPED = 3;
export const VALUE_START = 4;
export const VALUE_END = 5;
export const ENTRY_SIZE = 6;

/** The outline of a text in which all from the offset `from` on has moved by `distance`. */
export function shiftedOutline(outline: number[], from: number, distance: number): number[] {
  const shifted = outline.slice();
  for (let index = 0; index < shifted.length; index++) {
    const isOffset = index % ENTRY_SIZE !== DEPTH && index % ENTRY_SIZE !== KEY_ESCAPED;
    if (isOffset && (shifted[index] as number) >= from) (shifted[index] as number) += distance;
  }
  return shifted;
}

const MAX_NESTING = 1_000_000;
/** For a shorter chunk, making a view costs more than it saves. */
const LONG_CHUNK = 512;

const VALUE = 0;
const VALUE_OR_CLOSE = 1;
const KEY = 2;
const KEY_OR_CLOSE = 3;
const COLON = 4;
const AFTER_VALUE = 5;
const STRING = 6;
const ESCAPE = 7;
const HEX_DIGITS = 8;
const LITERAL = 9;
const INVALID = 10;
const MINUS = 11;
const ZERO = 12;
const INTEGER = 13;
const POINT = 14;
const FRACTION = 15;
const EXPONENT_MARK = 16;
const EXPONENT_SIGN = 17;
const EXPONENT = 18;

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const isSpace = (byte: number) => byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;
const isDigit = (byte: number) => byte >= 0x30 && byte <= 0x39;
const isHexDigit = (byte: number) => isDigit(byte) || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x66);

const SHORT_ESCAPES = new Uint8Array(256);
for (const byte of Buffer.from('"\\/bfnrt')) SHORT_ESCAPES[byte] = 1;

/** The state after `byte` inside a number, or AFTER_VALUE when the number ended before it. */
function continueNumber(state: number, byte: number): number {
  if (isDigit(byte)) {
    if (state === MINUS) return byte === 0x30 ? ZERO : INTEGER;
    if (state === ZERO) return INVALID;
    if (state === INTEGER) return INTEGER;
    return state === POINT || state === FRACTION ? FRACTION : EXPONENT;
  }
  if (state === EXPONENT_MARK) return byte === 0x2b || byte === 0x2d ? EXPONENT_SIGN : INVALID;
  if (state === MINUS || state === POINT || state === EXPONENT_SIGN) return INVALID;
  if (byte === 0x2e && (state === ZERO || state === INTEGER)) return POINT;
  return (byte | 0x20) === 0x65 && state !== EXPONENT ? EXPONENT_MARK : AFTER_VALUE;
}

/** The index of the first quote, backslash or control character. */
function skipPlainText(bytes: Buffer, from: number): number {
  let index = from;
  for (; index < bytes.length; index++) {
    const byte = bytes[index] as number;
    if (byte === QUOTE || byte === BACKSLASH || byte < 0x20) break;
  }
  return index;
}

/** Skips plain text four bytes at a time, and short escapes too. It may stop early, but never within an escape. */
function skipWords(words: DataView, from: number, length: number): number {
  let index = from;
  while (index + 4 < length) {
    const word = words.getInt32(index, true);
    // Only a byte below what is subtracted from it gains a top bit.
    const below = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
    const marks = below & ~word & 0x80808080;
    if (marks === 0) index += 4;
    else {
      index += (31 - Math.clz32(marks & -marks)) >> 3;
      if (words.getUint8(index) !== BACKSLASH || SHORT_ESCAPES[words.getUint8(index + 1)] === 0) break;
      index += 2;
    }
  }
  return index;
}

export class Scanner {
  readonly outline: number[] = [];
  /** Bytes scanned so far. */
  size = 0;
  private state = VALUE;
  /** The closing byte of each open container. */
  private readonly closers: number[] = [];
  private inKey = false;
  private keyStart = 0;
  private keyEnd = 0;
  private escaped = 0;
  private literal = "";
  private remaining = 0;
  private outerEntry = -1;
  private innerEntry = -1;

  /** `maxEntries` bounds memory: past it the second level goes unrecorded, and far past it the text is refused. */
  constructor(private readonly maxEntries = Number.POSITIVE_INFINITY) {}

  get isComplete(): boolean {
    if (this.closers.length > 0) return false;
    return (this.state >= MINUS ? continueNumber(this.state, 0x20) : this.state) === AFTER_VALUE;
  }

  push(bytes: Buffer): void {
    const base = this.size;
    this.size += bytes.length;
    const words = bytes.length > LONG_CHUNK ? new DataView(bytes.buffer, bytes.byteOffset, bytes.length) : undefined;
    let state = this.state;
    for (let index = 0; index < bytes.length && state !== INVALID; index++) {
      if (state === STRING) {
        index = skipPlainText(bytes, words && !this.inKey ? skipWords(words, index, bytes.length) : index);
        if (index === bytes.length) break;
        if (bytes[index] === QUOTE) state = this.endString(base + index + 1);
        else state = bytes[index] === BACKSLASH ? ESCAPE : INVALID;
        continue;
      }
      const byte = bytes[index] as number;
      if (state >= MINUS) {
        state = continueNumber(state, byte);
        if (state !== AFTER_VALUE) continue;
        this.endValue(base + index);
      }
      if (state > STRING) state = this.continueToken(state, byte, base + index);
      else if (!isSpace(byte)) state = this.punctuate(state, byte, base + index);
    }
    this.state = state;
  }

  private continueToken(state: number, byte: number, offset: number): number {
    if (state === ESCAPE) {
      if (this.inKey) this.escaped = 1;
      if (byte !== 0x75) return SHORT_ESCAPES[byte] ? STRING : INVALID;
      this.remaining = 4;
      return HEX_DIGITS;
    }
    if (state === HEX_DIGITS) {
      if (!isHexDigit(byte)) return INVALID;
      return --this.remaining > 0 ? HEX_DIGITS : STRING;
    }
    if (byte !== this.literal.charCodeAt(this.literal.length - this.remaining)) return INVALID;
    return --this.remaining > 0 ? LITERAL : this.endValue(offset + 1);
  }

  private punctuate(state: number, byte: number, offset: number): number {
    switch (state) {
      case AFTER_VALUE: {
        if (this.closers.length === 0) return INVALID;
        const closer = this.closers[this.closers.length - 1];
        if (byte === COMMA) return closer === CLOSE_OBJECT ? KEY : VALUE;
        return byte === closer ? this.close(offset) : INVALID;
      }
      case COLON:
        return byte === 0x3a ? VALUE : INVALID;
      case KEY_OR_CLOSE:
        return byte === CLOSE_OBJECT ? this.close(offset) : this.beginKey(byte, offset);
      case KEY:
        return this.beginKey(byte, offset);
      default:
        return state === VALUE_OR_CLOSE && byte === CLOSE_ARRAY ? this.close(offset) : this.beginValue(byte, offset);
    }
  }

  private beginKey(byte: number, offset: number): number {
    this.inKey = true;
    this.keyStart = offset;
    this.escaped = 0;
    return byte === QUOTE ? STRING : INVALID;
  }

  private endString(end: number): number {
    if (!this.inKey) return this.endValue(end);
    this.inKey = false;
    this.keyEnd = end;
    return COLON;
  }

  private beginValue(byte: number, offset: number): number {
    const depth = this.closers.length;
    if (depth === 1 || depth === 2) {
      const entry = this.outline.length;
      const keyed = this.closers[depth - 1] === CLOSE_OBJECT;
      const recorded = depth === 1 || (keyed && entry < this.maxEntries * ENTRY_SIZE);
      if (entry > 2 * this.maxEntries * ENTRY_SIZE) return INVALID;
      if (recorded)
        this.outline.push(depth, this.keyStart, keyed ? this.keyEnd : 0, keyed ? this.escaped : 0, offset, 0);
      if (depth === 1) this.outerEntry = entry;
      else this.innerEntry = recorded ? entry : -1;
    }
    if (byte === QUOTE) return STRING;
    if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (depth >= MAX_NESTING) return INVALID;
      this.closers.push(byte === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY);
      return byte === OPEN_OBJECT ? KEY_OR_CLOSE : VALUE_OR_CLOSE;
    }
    if (byte === 0x2d) return MINUS;
    if (isDigit(byte)) return continueNumber(MINUS, byte);
    this.literal = byte === 0x74 ? "true" : byte === 0x66 ? "false" : "null";
    this.remaining = this.literal.length;
    return this.continueToken(LITERAL, byte, offset);
  }

  private close(offset: number): number {
    this.closers.pop();
    return this.endValue(offset + 1);
  }

  private endValue(end: number): number {
    const depth = this.closers.length;
    if (depth === 1) this.outline[this.outerEntry + VALUE_END] = end;
    else if (depth === 2 && this.innerEntry >= 0) this.outline[this.innerEntry + VALUE_END] = end;
    return AFTER_VALUE;
  }
}
