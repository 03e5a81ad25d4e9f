import { parseExact, stringifyExact } from "./exact.ts";
import type { Post } from "./post.ts";
import {
  DEPTH,
  ENTRY_SIZE,
  KEY_END,
  KEY_ESCAPED,
  KEY_START,
  Scanner,
  shiftedOutline,
  VALUE_END,
  VALUE_START,
} from "./scanner.ts";

const ABSENT = -1;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Up to this size, copying a message costs less than handling it in parts. */
const COPIED_BYTES = 2048;

/** Up to this size, joining parts costs less than writing them one by one. */
const JOINED_BYTES = 64 * 1024;

export const sizeOf = (parts: Buffer[]): number => parts.reduce((sum, part) => sum + part.length, 0);

/** Unlike `Buffer.concat`, it does not copy a single part. */
export const joined = (parts: Buffer[]): Buffer => (parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts));

/** The same bytes, in the parts that are quickest to write. */
export const forWriting = (parts: Buffer[]): Buffer[] =>
  parts.length > 1 && sizeOf(parts) <= JOINED_BYTES ? [Buffer.concat(parts)] : parts;

/** A fast path for short integers and ASCII strings, as most ids, methods and names are. Avoids a native call. */
function plainScalar(bytes: Buffer, start: number, end: number): string | number | undefined {
  if (end > bytes.length || end - start > 14) return undefined;
  if (bytes[start] === QUOTE) {
    let text = "";
    for (let index = start + 1; index < end - 1; index++) {
      const byte = bytes[index] as number;
      if (byte === BACKSLASH || byte > 0x7f) return undefined;
      text += String.fromCharCode(byte);
    }
    return text;
  }
  let number = 0;
  for (let index = start; index < end; index++) {
    const digit = (bytes[index] as number) - 0x30;
    if (digit < 0 || digit > 9) return undefined;
    number = number * 10 + digit;
  }
  return number;
}

/**
 * A JSON value kept as the bytes it came in. Members of the top two levels are read without parsing the rest,
 * and an edit leaves every other byte as it was. Where a key repeats, the last one counts, as in `JSON.parse`.
 */
export class JsonText {
  constructor(
    readonly parts: Buffer[],
    readonly origin: "received" | "edited" | "made",
    private scanned?: number[],
    /** The HTTP request of a client that it came in, or that it belongs to. An edit keeps it. */
    readonly post?: Post,
  ) {}

  static of(value: unknown): JsonText {
    return JsonText.fromSource(stringifyExact(value));
  }

  /** `source` must be valid JSON. */
  static fromSource(source: string): JsonText {
    return new JsonText([Buffer.from(source)], "made");
  }

  /** Undefined unless `bytes` are one JSON value. */
  static read(bytes: Buffer): JsonText | undefined {
    const scanner = new Scanner();
    scanner.push(bytes);
    return scanner.isComplete ? new JsonText([bytes], "received", scanner.outline) : undefined;
  }

  get size(): number {
    return sizeOf(this.parts);
  }

  /** The first character that is not white space. */
  get firstChar(): string {
    for (const part of this.parts) {
      for (let index = 0; index < part.length; index++) {
        if ((part[index] as number) > 0x20) return String.fromCharCode(part[index] as number);
      }
    }
    return "";
  }

  has(key: string, innerKey?: string): boolean {
    return this.find(key, innerKey) !== ABSENT;
  }

  /** A member's JSON source. */
  source(key: string, innerKey?: string): string | undefined {
    const entry = this.find(key, innerKey);
    if (entry === ABSENT) return undefined;
    return this.decode(this.field(entry, VALUE_START), this.field(entry, VALUE_END));
  }

  /** A member's value, with numbers as doubles. */
  get(key: string, innerKey?: string): unknown {
    const entry = this.find(key, innerKey);
    if (entry === ABSENT) return undefined;
    const start = this.field(entry, VALUE_START);
    const end = this.field(entry, VALUE_END);
    return plainScalar(this.parts[0] as Buffer, start, end) ?? JSON.parse(this.decode(start, end));
  }

  /** A member's value, with numbers keeping their digits. */
  getExact(key: string, innerKey?: string): unknown {
    const source = this.source(key, innerKey);
    return source === undefined ? undefined : parseExact(source);
  }

  child(key: string, innerKey?: string): JsonText | undefined {
    const entry = this.find(key, innerKey);
    return entry === ABSENT ? undefined : this.valueAt(entry);
  }

  /** The elements of an array. */
  elements(): JsonText[] {
    const whole = this.parts.length > 1 ? new JsonText([Buffer.concat(this.parts)], this.origin, this.outline) : this;
    const elements: JsonText[] = [];
    for (let entry = 0; entry < this.outline.length; entry += ENTRY_SIZE) {
      if (this.field(entry, DEPTH) === 1) elements.push(whole.valueAt(entry));
    }
    return elements;
  }

  /** A copy of an array of objects in which `prefix`, which needs no escaping, starts each one's string at `key`. */
  withPrefixes(key: string, prefix: string): JsonText {
    const whole = Buffer.concat(this.parts);
    const flat = new JsonText([whole], this.origin, this.outline);
    const inserted = Buffer.from(prefix);
    const parts: Buffer[] = [];
    let copied = 0;
    for (let entry = 0; entry < this.outline.length; entry += ENTRY_SIZE) {
      const start = this.field(entry, VALUE_START);
      if (this.field(entry, DEPTH) !== 2 || whole[start] !== QUOTE || !flat.keyIs(this.outline, entry, key)) continue;
      parts.push(whole.subarray(copied, start + 1), inserted);
      copied = start + 1;
    }
    return new JsonText([Buffer.concat([...parts, whole.subarray(copied)])], "edited");
  }

  /** A copy with the member at `path` set to the JSON `source`. Objects on the way are made as needed. */
  with(path: readonly string[], source: string): JsonText {
    const [key, ...rest] = path;
    if (key === undefined) return JsonText.fromSource(source);
    if (this.firstChar !== "{") return JsonText.fromSource("{}").with(path, source);
    const direct = rest.length <= 1 ? this.find(key, rest[0]) : ABSENT;
    if (direct !== ABSENT) return this.replaceValue(direct, source);
    const entry = this.find(key);
    if (entry !== ABSENT) return this.replace(entry, this.valueAt(entry).with(rest, source).parts);

    const member = `${JSON.stringify(key)}:${JsonText.fromSource("{}").with(rest, source)}`;
    let last = this.outline.length - ENTRY_SIZE;
    if (last < 0) return JsonText.fromSource(`{${member}}`);
    while (this.field(last, DEPTH) !== 1) last -= ENTRY_SIZE;
    const end = this.field(last, VALUE_END);
    return this.splice(end, end, [Buffer.from(`,${member}`)]);
  }

  /** The same message, as one that belongs to `post`. */
  via(post: Post | undefined): JsonText {
    return post === this.post ? this : new JsonText(this.parts, this.origin, this.scanned, post);
  }

  toString(): string {
    return this.decode(0, this.size);
  }

  /** The text of the first `maxBytes`. */
  head(maxBytes: number): string {
    return this.decode(0, maxBytes);
  }

  private get outline(): number[] {
    if (!this.scanned) {
      const scanner = new Scanner();
      for (const part of this.parts) scanner.push(part);
      this.scanned = scanner.outline;
    }
    return this.scanned;
  }

  private field(entry: number, field: number): number {
    return this.outline[entry + field] as number;
  }

  private find(key: string, innerKey?: string): number {
    const { outline } = this;
    let outer = outline.length - ENTRY_SIZE;
    while (outer >= 0 && !(outline[outer + DEPTH] === 1 && this.keyIs(outline, outer, key))) outer -= ENTRY_SIZE;
    if (outer < 0) return ABSENT;
    if (innerKey === undefined) return outer;
    let found = ABSENT;
    for (let inner = outer + ENTRY_SIZE; inner < outline.length && outline[inner + DEPTH] === 2; inner += ENTRY_SIZE) {
      if (this.keyIs(outline, inner, innerKey)) found = inner;
    }
    return found;
  }

  /** `key` is ASCII, as every key of the protocol is. */
  private keyIs(outline: number[], entry: number, key: string): boolean {
    const start = outline[entry + KEY_START] as number;
    const end = outline[entry + KEY_END] as number;
    if (outline[entry + KEY_ESCAPED]) return JSON.parse(this.decode(start, end)) === key;
    if (end - start - 2 !== key.length) return false;
    const first = this.parts[0] as Buffer;
    if (end > first.length) return this.decode(start + 1, end - 1) === key;
    for (let index = 0; index < key.length; index++) {
      if (first[start + 1 + index] !== key.charCodeAt(index)) return false;
    }
    return true;
  }

  private valueAt(entry: number): JsonText {
    return new JsonText(this.slice(this.field(entry, VALUE_START), this.field(entry, VALUE_END)), this.origin);
  }

  /** Ids and names are replaced in most calls, so the copy gets our outline where it can, and is not scanned again. */
  private replaceValue(entry: number, source: string): JsonText {
    const start = this.field(entry, VALUE_START);
    const end = this.field(entry, VALUE_END);
    const first = this.parts[0] as Buffer;
    const growth = Buffer.byteLength(source) - (end - start);
    let parts: Buffer[];
    if (this.parts.length === 1 && first.length <= COPIED_BYTES) {
      const bytes = Buffer.allocUnsafe(first.length + growth);
      for (let index = 0; index < start; index++) bytes[index] = first[index] as number;
      for (let index = end; index < first.length; index++) bytes[index + growth] = first[index] as number;
      bytes.write(source, start);
      parts = [bytes];
    } else parts = this.splice(start, end, [Buffer.from(source)]).parts;
    const changesMembers =
      this.field(entry, DEPTH) === 1 && (this.outline[entry + ENTRY_SIZE + DEPTH] === 2 || source.includes("{"));
    const outline = changesMembers ? undefined : shiftedOutline(this.outline, end, growth);
    return new JsonText(parts, this.origin === "made" ? "made" : "edited", outline, this.post);
  }

  private replace(entry: number, value: Buffer[]): JsonText {
    return this.splice(this.field(entry, VALUE_START), this.field(entry, VALUE_END), value);
  }

  private splice(start: number, end: number, inserted: Buffer[]): JsonText {
    const parts = this.slice(0, start).concat(inserted, this.slice(end, Number.POSITIVE_INFINITY));
    return new JsonText(parts, this.origin === "made" ? "made" : "edited", undefined, this.post);
  }

  private slice(start: number, end: number): Buffer[] {
    const slices: Buffer[] = [];
    let offset = 0;
    for (const part of this.parts) {
      if (offset >= end) break;
      if (offset + part.length > start) slices.push(part.subarray(Math.max(0, start - offset), end - offset));
      offset += part.length;
    }
    return slices;
  }

  private decode(start: number, end: number): string {
    const first = this.parts[0];
    if (first && end <= first.length) return first.toString("utf8", start, end);
    return Buffer.concat(this.slice(start, end)).toString();
  }
}
