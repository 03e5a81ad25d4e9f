import { JsonText } from "./json-text.ts";
import { DEPTH, ENTRY_SIZE, KEY_START, Scanner, VALUE_END, VALUE_START } from "./scanner.ts";

const NEWLINE = 0x0a;
const MAX_OUTLINE_ENTRIES = 100_000;
/** How much of each end of an oversized line is kept. Its id and method are at one end or the other. */
const KEPT_END_BYTES = 4096;

export interface LineListener {
  json(line: JsonText): void;
  /** A line that is not JSON. */
  text(parts: Buffer[]): void;
  /** `envelope` has the line's small top-level members, with `null` for the large ones. */
  oversized(envelope: JsonText | undefined, size: number): void;
}

/** Cuts a byte stream into lines in linear time, without copying. */
export class Framer {
  private scanner = new Scanner(MAX_OUTLINE_ENTRIES);
  private parts: Buffer[] = [];
  private kept: { head: Buffer; tail: Buffer } | undefined;

  constructor(
    private readonly limit: { maxMessageBytes: number },
    private readonly listener: LineListener,
  ) {}

  /** Returns the unread rest of the chunk if `mustWait` is true after a line. */
  push(chunk: Buffer, mustWait?: () => boolean): Buffer | undefined {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline + 1;
      this.take(end - start === chunk.length ? chunk : chunk.subarray(start, end));
      if (newline >= 0) this.endLine();
      start = end;
      if (start < chunk.length && mustWait?.()) return chunk.subarray(start);
    }
    return undefined;
  }

  /** Ends the stream. A last line needs no newline. */
  end(): void {
    if (this.scanner.size > 0) this.endLine();
  }

  /** The start of a line that has not ended yet. */
  unfinished(maxBytes: number): string {
    return new JsonText(this.kept ? [this.kept.head] : this.parts, "received").head(maxBytes);
  }

  private take(part: Buffer): void {
    this.scanner.push(part);
    this.parts.push(part);
    if (this.scanner.size <= this.limit.maxMessageBytes) return;
    const head = this.kept?.head ?? Buffer.concat(this.parts, Math.min(KEPT_END_BYTES, this.scanner.size));
    const recent = this.kept ? [this.kept.tail, part] : this.parts.slice(lastParts(this.parts, KEPT_END_BYTES));
    this.kept = { head, tail: Buffer.concat(recent.map(keptEnd)).subarray(-KEPT_END_BYTES) };
    this.parts = [];
  }

  private endLine(): void {
    const { scanner, parts, kept } = this;
    this.scanner = new Scanner(MAX_OUTLINE_ENTRIES);
    this.parts = [];
    this.kept = undefined;
    if (kept) this.listener.oversized(scanner.isComplete ? envelopeOf(scanner, kept) : undefined, scanner.size);
    else if (scanner.isComplete) this.listener.json(new JsonText(parts, "received", scanner.outline));
    else this.listener.text(parts);
  }
}

const keptEnd = (part: Buffer) => part.subarray(-KEPT_END_BYTES);

/** The index from which `parts` hold their last `bytes`. */
function lastParts(parts: Buffer[], bytes: number): number {
  let index = parts.length;
  for (let size = 0; index > 0 && size < bytes; ) size += (parts[--index] as Buffer).length;
  return index;
}

function envelopeOf({ outline, size }: Scanner, { head, tail }: { head: Buffer; tail: Buffer }): JsonText | undefined {
  if (new JsonText([head], "received").firstChar !== "{") return undefined;
  const tailStart = size - tail.length;
  const read = (start: number, end: number) => {
    if (end <= head.length) return head.toString("utf8", start, end);
    return start >= tailStart ? tail.toString("utf8", start - tailStart, end - tailStart) : undefined;
  };
  const members: string[] = [];
  for (let entry = 0; entry < outline.length; entry += ENTRY_SIZE) {
    const at = (field: number) => outline[entry + field] as number;
    const keyAndColon = at(DEPTH) === 1 ? read(at(KEY_START), at(VALUE_START)) : undefined;
    if (keyAndColon) members.push(keyAndColon + (read(at(VALUE_START), at(VALUE_END)) ?? "null"));
  }
  return JsonText.fromSource(`{${members.join(",")}}`);
}
