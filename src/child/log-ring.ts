import { plainText } from "../base/text.ts";

export const MAX_LOG_LINES = 10_000;
const MAX_LINE_CHARS = 5000;
/** Enough bytes for a full line in any script, colours included. */
const MAX_LINE_BYTES = 4 * MAX_LINE_CHARS + 4;
const NEWLINE = 0x0a;
const RETURN = 0x0d;
const EMPTY = Buffer.alloc(0);

export type LogStream = "stdout" | "stderr" | "build" | "system" | "exit" | "error";

export interface LogLine {
  /** Pass this as `since` to get the lines after this one. */
  cursor: number;
  timeMs: number;
  stream: LogStream;
  text: string;
}

export interface Intake {
  write(chunk: Buffer): void;
  end(): void;
}

export const formatLogLine = ({ timeMs, stream, text }: LogLine): string =>
  `[${new Date(timeMs).toISOString()}] [${stream}] ${text}`;

function tidy(text: string): string {
  const plain = plainText(text).trimEnd();
  if (plain.length <= MAX_LINE_CHARS) return plain;
  // Copied, because a slice would keep the whole of the long line in memory.
  return Buffer.from(`${plain.slice(0, MAX_LINE_CHARS)}... (truncated)`).toString();
}

/** What a terminal would still show of a line that was redrawn with carriage returns. */
function lastDrawn(line: Buffer): Buffer {
  let end = line.length;
  while (end > 0 && line[end - 1] === RETURN) end--;
  const start = end === 0 ? 0 : line.lastIndexOf(RETURN, end - 1) + 1;
  return start === 0 && line.length <= MAX_LINE_BYTES ? line : line.subarray(start, start + MAX_LINE_BYTES);
}

/** The newest lines of a process's output and of its life, cleaned, in bounded memory. */
export class LogRing {
  /** The number of lines ever added. */
  cursor = 0;
  private lines: LogLine[] = [];
  private first = 0;
  private readonly unfinished = new Map<Intake, { stream: LogStream; bytes: Buffer }>();
  private readonly listeners = new Set<() => void>();

  add(stream: LogStream, text: string): void {
    for (const line of text.split("\n")) this.push(stream, line, Date.now());
    this.notify();
  }

  intake(stream: LogStream): Intake {
    const partial = { stream, bytes: EMPTY as Buffer };
    const extend = (bytes: Buffer) => lastDrawn(partial.bytes.length ? Buffer.concat([partial.bytes, bytes]) : bytes);
    const intake: Intake = {
      write: (chunk) => {
        const timeMs = Date.now();
        let start = 0;
        for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
          this.push(stream, extend(chunk.subarray(start, end)).toString(), timeMs);
          partial.bytes = EMPTY;
          start = end + 1;
        }
        partial.bytes = extend(chunk.subarray(start));
        this.notify();
      },
      end: () => {
        if (this.unfinished.delete(intake)) this.add(stream, partial.bytes.toString());
      },
    };
    this.unfinished.set(intake, partial);
    return intake;
  }

  /** The lines after `cursor`, then any that still wait for their newline. */
  since(cursor: number): LogLine[] {
    const found: LogLine[] = [];
    for (let index = Math.max(cursor, this.oldestCursor); index < this.cursor; index++) {
      found.push(this.lines[(index - this.first) % MAX_LOG_LINES] as LogLine);
    }
    for (const { stream, bytes } of this.unfinished.values()) {
      const text = tidy(bytes.toString());
      if (text) found.push({ cursor: this.cursor, timeMs: Date.now(), stream, text });
    }
    return found;
  }

  /** Lines up to this cursor are gone. */
  get oldestCursor(): number {
    return Math.max(this.first, this.cursor - MAX_LOG_LINES);
  }

  /** Forgets the lines. Cursors keep rising, so an old one stays meaningful. */
  clear(): void {
    this.lines = [];
    this.first = this.cursor;
  }

  /** Calls `listener` after each piece of output. Returns a function that stops it. */
  onOutput(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private push(stream: LogStream, raw: string, timeMs: number): void {
    const text = tidy(raw);
    if (!text) return;
    this.lines[(this.cursor - this.first) % MAX_LOG_LINES] = { cursor: ++this.cursor, timeMs, stream, text };
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }
}
