import { collectAfter } from "../base/bun.ts";
import type { Mask } from "../base/secrets.ts";
import { plainText } from "../base/text.ts";

const MAX_LINE_CHARS = 5000;
/** More than is shown, which tells that a line was truncated, and whether that would be inside a secret. */
const KEPT_CHARS = MAX_LINE_CHARS + 128;
/** Enough bytes for a full line in any script, colours included. */
const MAX_LINE_BYTES = 4 * MAX_LINE_CHARS + 4;
const RETURN = 0x0d;
const ESCAPE = 0x1b;

export type LogStream = "stdout" | "stderr" | "build" | "system" | "call" | "exit" | "error";

/** The part of a line after its last carriage return, as a terminal would show it, up to the size limit. */
export function afterLastReturn(line: Buffer): Buffer {
  let end = line.length;
  while (end > 0 && line[end - 1] === RETURN) end--;
  const start = end === 0 ? 0 : line.lastIndexOf(RETURN, end - 1) + 1;
  return line.subarray(start, start + MAX_LINE_BYTES);
}

const plainLine = (line: Buffer) => plainText(afterLastReturn(line).toString()).trimEnd();

function displayText(line: Buffer, mask: Mask): string {
  const plain = plainLine(line);
  if (plain.length <= MAX_LINE_CHARS) return mask.hide(plain);
  return `${mask.hide(mask.startOf(plain, MAX_LINE_CHARS))}... (truncated)`;
}

/**
 * The bytes to keep of a line that is long or may be blank, or undefined to keep them all. Avoids decoding where
 * possible, since creating many strings makes memory grow.
 */
export function shortened(bytes: Buffer, start: number, end: number): Buffer | undefined {
  const mayBeBlank =
    bytes[start] === ESCAPE || ((bytes[start] as number) <= 0x20 && (bytes[end - 1] as number) <= 0x20);
  if (!mayBeBlank && end - start <= MAX_LINE_CHARS) return undefined;
  const line = afterLastReturn(bytes.subarray(start, end));
  if (mayBeBlank || line.includes(ESCAPE)) return Buffer.from(plainLine(line).slice(0, KEPT_CHARS));
  let length = 0;
  for (let chars = 0; length < line.length && chars < KEPT_CHARS; length++) {
    if (((line[length] as number) & 0xc0) !== 0x80) chars++;
  }
  return line.subarray(0, length);
}

/** A line as it was printed. Most are never read, so it is decoded only on demand. Valid until more output comes. */
export class LogLine {
  /** Pass this as `since` to get the lines after this one. */
  cursor = 0;
  timeMs = 0;
  stream: LogStream = "system";
  block: Buffer = Buffer.alloc(0);
  start = 0;
  end = 0;

  constructor(private readonly mask: () => Mask) {}

  get text(): string {
    collectAfter(this.end - this.start);
    return displayText(this.block.subarray(this.start, this.end), this.mask());
  }
}

export const formatLogLine = ({ timeMs, stream, text }: LogLine): string =>
  `[${new Date(timeMs).toISOString()}] [${stream}] ${text}`;

export const isOutput = ({ stream }: LogLine): boolean => stream === "stdout" || stream === "stderr";
