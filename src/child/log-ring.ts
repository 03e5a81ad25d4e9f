import { Mask } from "../base/secrets.ts";
import { MIB } from "../base/text.ts";
import { afterLastReturn, LogLine, type LogStream, shortened } from "./log-line.ts";

export const MAX_LOG_LINES = 10_000;
/** Room for that many full lines of ASCII. */
const MAX_LOG_BYTES = 50 * MIB;
const BLOCK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const NO_SECRETS = new Mask([]);
const EMPTY = Buffer.alloc(0);

export interface LineWriter {
  write(chunk: Buffer, timeMs?: number): void;
  end(): void;
}

interface Block {
  bytes: Buffer;
  used: number;
  /** The cursor of the last line in it. */
  lastCursor: number;
}

/**
 * The newest lines of a process's output and lifecycle events. They are stored in reused blocks, because strings would
 * leave several times their size in garbage under heavy output.
 */
export class LogRing {
  /** The number of lines ever added. */
  cursor = 0;
  private readonly lines: LogLine[] = [];
  private readonly blocks: Block[] = [];
  private droppedCursor = 0;
  private readonly unfinished = new Set<{ stream: LogStream; bytes: Buffer }>();
  private readonly listeners = new Set<() => void>();

  private deferred: (() => void) | undefined;

  /** Lines are read with the secrets of `mask` hidden. */
  constructor(private readonly mask = () => NO_SECRETS) {}

  add(stream: LogStream, text: string, timeMs?: number): void {
    const writer = this.createWriter(stream);
    writer.write(Buffer.from(`${text}\n`), timeMs);
    writer.end();
  }

  /** Calls `addLines` before the next line is added or any is read, so that lines which nobody reads cost nothing. */
  defer(addLines: () => void): void {
    this.deferred = addLines;
  }

  createWriter(stream: LogStream): LineWriter {
    const partial = { stream, bytes: EMPTY as Buffer };
    const extend = (bytes: Buffer) =>
      afterLastReturn(partial.bytes.length ? Buffer.concat([partial.bytes, bytes]) : bytes);
    const write = (chunk: Buffer, timeMs = Date.now()) => {
      this.addDeferred();
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        if (partial.bytes.length === 0) this.push(stream, timeMs, chunk, start, end);
        else this.push(stream, timeMs, extend(chunk.subarray(start, end)));
        partial.bytes = EMPTY;
        start = end + 1;
      }
      partial.bytes = extend(chunk.subarray(start));
      for (const listener of this.listeners) listener();
    };
    this.unfinished.add(partial);
    return {
      write,
      end: () => {
        if (this.unfinished.delete(partial) && partial.bytes.length > 0) write(Buffer.of(NEWLINE));
      },
    };
  }

  /** The whole lines after `cursor`. */
  linesSince(cursor: number): LogLine[] {
    const found: LogLine[] = [];
    this.addDeferred();
    for (let index = Math.max(cursor, this.oldestCursor); index < this.cursor; index++) {
      found.push(this.lines[index % MAX_LOG_LINES] as LogLine);
    }
    return found;
  }

  /** Like `linesSince`, followed by any lines that have no newline yet. */
  since(cursor: number): LogLine[] {
    const found = this.linesSince(cursor);
    for (const { stream, bytes } of this.unfinished) {
      const place = { block: bytes, end: bytes.length };
      const line = Object.assign(new LogLine(this.mask), { cursor: this.cursor, timeMs: Date.now(), stream }, place);
      if (line.text) found.push(line);
    }
    return found;
  }

  /** Lines up to this cursor are gone. */
  get oldestCursor(): number {
    return Math.max(this.droppedCursor, this.cursor - MAX_LOG_LINES);
  }

  /** Forgets the lines. Cursors keep rising, so an old one stays meaningful. */
  clear(): void {
    this.droppedCursor = this.cursor;
  }

  /** Calls `listener` after each piece of output. Returns a function that stops it. */
  onOutput(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The same, with a function that gives the whole lines added since the last call. */
  follow(listener: (newLines: () => LogLine[]) => void): () => void {
    let seen = this.cursor;
    return this.onOutput(() => {
      listener(() => this.linesSince(seen));
      seen = this.cursor;
    });
  }

  private addDeferred(): void {
    const { deferred } = this;
    this.deferred = undefined;
    deferred?.();
  }

  private push(stream: LogStream, timeMs: number, bytes: Buffer, start = 0, end = bytes.length): void {
    if (start === end) return;
    const kept = shortened(bytes, start, end);
    if (kept?.length === 0) return;
    const block = this.blockWithRoom(kept?.length ?? end - start);
    this.lines[this.cursor % MAX_LOG_LINES] ??= new LogLine(this.mask);
    const line = this.lines[this.cursor % MAX_LOG_LINES] as LogLine;
    line.block = block.bytes;
    line.start = block.used;
    block.used += kept ? kept.copy(block.bytes, block.used) : bytes.copy(block.bytes, block.used, start, end);
    line.end = block.used;
    line.stream = stream;
    line.timeMs = timeMs;
    line.cursor = block.lastCursor = ++this.cursor;
  }

  private blockWithRoom(size: number): Block {
    const { blocks } = this;
    const current = blocks[blocks.length - 1];
    if (current && current.used + size <= BLOCK_BYTES) return current;
    const [oldest] = blocks;
    const reuse = oldest && (oldest.lastCursor <= this.oldestCursor || blocks.length * BLOCK_BYTES >= MAX_LOG_BYTES);
    if (reuse) this.droppedCursor = Math.max(this.droppedCursor, (blocks.shift() as Block).lastCursor);
    const block = { bytes: reuse ? oldest.bytes : Buffer.allocUnsafeSlow(BLOCK_BYTES), used: 0, lastCursor: 0 };
    blocks.push(block);
    return block;
  }
}
