import type { Readable, Writable } from "node:stream";
import { collectAfterMessageBytes } from "../base/bun.ts";
import { Failure } from "../base/failure.ts";
import { formatBytes, MIB } from "../base/text.ts";
import { Framer, type LineListener } from "./framer.ts";
import type { JsonText } from "./json-text.ts";

export const DEFAULT_MAX_MESSAGE_BYTES = 256 * MIB;

/** Past this much unsent output, the side that feeds it should pause. */
const CONGESTED_BYTES = 4 * MIB;
/** Up to this size, joining parts costs less than writing them one by one. */
const JOINED_BYTES = 64 * 1024;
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
  /** Congested sinks, and whether we are still waiting for each. */
  private readonly pauses = new Map<Wire, boolean>();
  private outgoing: Buffer[] = [];
  private outgoingBytes = 0;

  constructor(
    private readonly streams: Streams,
    private readonly options: WireOptions,
    listener: LineListener & { end(): void },
    /** Whether to stop reading while the peer leaves our output unread, as a server should. */
    pausesWhenCongested = false,
  ) {
    this.framer = new Framer(options, {
      ...listener,
      json: (line) => {
        options.trace?.("in", line);
        try {
          listener.json(line);
        } catch (error) {
          // Thrown later, so that the lines after this one in the same chunk are not lost.
          queueMicrotask(() => {
            throw error;
          });
        }
      },
    });
    let ended = false;
    const end = () => {
      if (ended) return;
      ended = true;
      this.framer.end();
      listener.end();
    };
    const mustWait = () => {
      this.pauseFor(this);
      return this.pauses.has(this);
    };
    streams.input.on("data", (chunk: Buffer) => {
      const rest = this.framer.push(chunk, pausesWhenCongested ? mustWait : undefined);
      if (rest) streams.input.unshift(rest);
      else if (pausesWhenCongested) mustWait();
      collectAfterMessageBytes(chunk.length);
    });
    streams.input.on("end", end).on("close", end).on("error", end);
    // The owner detects a closed peer through the input stream or the process's exit.
    streams.output.on("error", () => {});
  }

  get unsentBytes(): number {
    return this.streams.output.writableLength + this.outgoingBytes;
  }

  unfinishedLine(maxBytes: number): string {
    return this.framer.unfinished(maxBytes);
  }

  send(json: JsonText): void {
    const { output } = this.streams;
    if (!output.writable) return;
    this.options.trace?.("out", json);
    // Batched, so that all output caused by one chunk of input takes one system call.
    if (this.outgoing.length === 0) process.nextTick(this.flush);
    for (const part of json.parts) this.enqueue(part);
    const last = json.parts[json.parts.length - 1] as Buffer;
    if (last[last.length - 1] !== NEWLINE[0]) this.enqueue(NEWLINE);
  }

  /** Stops reading while `sink` is congested, for at most `timeoutMs`. */
  pauseFor(sink: Wire, timeoutMs?: number): void {
    const { output } = sink.streams;
    if (sink.unsentBytes < CONGESTED_BYTES || this.pauses.has(sink) || !output.writable) return;
    sink.flush();
    if (!output.writableNeedDrain) return;
    this.pauses.set(sink, true);
    this.streams.input.pause();
    const resumeIfFree = () => [...this.pauses.values()].includes(true) || this.streams.input.resume();
    const giveUp = () => {
      this.pauses.set(sink, false);
      resumeIfFree();
    };
    const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
    const onDrained = () => {
      clearTimeout(timer);
      output.off("drain", onDrained).off("close", onDrained);
      this.pauses.delete(sink);
      resumeIfFree();
    };
    output.on("drain", onDrained).on("close", onDrained);
  }

  readonly flush = (): void => {
    const { outgoing, outgoingBytes } = this;
    const { output } = this.streams;
    this.outgoing = [];
    this.outgoingBytes = 0;
    if (outgoing.length === 0 || !output.writable) return;
    if (outgoing.length === 1) output.write(outgoing[0]);
    else if (outgoingBytes <= JOINED_BYTES) output.write(Buffer.concat(outgoing, outgoingBytes));
    else {
      output.cork();
      for (const part of outgoing) output.write(part);
      output.uncork();
    }
  };

  private enqueue(part: Buffer): void {
    this.outgoing.push(part);
    this.outgoingBytes += part.length;
  }
}
