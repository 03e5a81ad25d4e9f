import type { Readable, Writable } from "node:stream";
import { Failure } from "../base/failure.ts";
import { formatBytes, MIB } from "../base/text.ts";
import { Framer, type LineListener } from "./framer.ts";
import type { JsonText } from "./json-text.ts";

export const DEFAULT_MAX_MESSAGE_BYTES = 256 * MIB;

/** Past this much unsent output, the side that feeds it should pause. */
const CONGESTED_BYTES = 4 * MIB;
const NEWLINE = Buffer.from("\n");

export interface Streams {
  input: Readable;
  output: Writable;
}

export interface WireOptions {
  maxMessageBytes: number;
  trace?(direction: "in" | "out", json: JsonText): void;
}

export const tooLarge = (what: string, size: number, { maxMessageBytes }: WireOptions): Failure =>
  new Failure(`${what} is ${formatBytes(size)}, over the limit of ${formatBytes(maxMessageBytes)} for one message.`, {
    remedy: "Send less, or raise --max-message-size.",
  });

/** Whole lines of JSON, in both directions, over a pair of streams. */
export class Wire {
  private readonly framer: Framer;
  private readonly pauses = new Set<Wire>();
  private corked = false;

  constructor(
    private readonly streams: Streams,
    private readonly options: WireOptions,
    listener: LineListener & { end(): void },
  ) {
    this.framer = new Framer(options, {
      ...listener,
      json: (line) => {
        options.trace?.("in", line);
        listener.json(line);
      },
    });
    let ended = false;
    const end = () => {
      if (ended) return;
      ended = true;
      this.framer.end();
      listener.end();
    };
    streams.input.on("data", (chunk: Buffer) => this.framer.push(chunk));
    streams.input.on("end", end).on("close", end).on("error", end);
    // A peer that has gone is noticed by its owner, through the input or the process.
    streams.output.on("error", () => {});
  }

  get unsentBytes(): number {
    return this.streams.output.writableLength;
  }

  unfinishedLine(maxBytes: number): string {
    return this.framer.unfinished(maxBytes);
  }

  send(json: JsonText): void {
    const { output } = this.streams;
    if (!output.writable) return;
    this.options.trace?.("out", json);
    // One system call then carries everything that one chunk of input gave rise to.
    if (!this.corked) {
      this.corked = true;
      output.cork();
      process.nextTick(this.uncork);
    }
    for (const part of json.parts) output.write(part);
    const last = json.parts[json.parts.length - 1] as Buffer;
    if (last[last.length - 1] !== NEWLINE[0]) output.write(NEWLINE);
  }

  /** Stops reading while `sink` is congested, for at most `patienceMs`. */
  pauseFor(sink: Wire, patienceMs?: number): void {
    const { output } = sink.streams;
    if (output.writableLength < CONGESTED_BYTES || this.pauses.has(sink) || !output.writable) return;
    this.pauses.add(sink);
    this.streams.input.pause();
    const resume = () => this.streams.input.resume();
    const timer = patienceMs === undefined ? undefined : setTimeout(resume, patienceMs);
    const relieved = () => {
      clearTimeout(timer);
      output.off("drain", relieved).off("close", relieved);
      this.pauses.delete(sink);
      resume();
    };
    output.on("drain", relieved).on("close", relieved);
  }

  private readonly uncork = () => {
    this.corked = false;
    this.streams.output.uncork();
  };
}
