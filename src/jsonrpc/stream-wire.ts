import { collectAfterMessageBytes } from "../base/bun.ts";
import { MIB } from "../base/text.ts";
import { within } from "../base/time.ts";
import { Framer } from "./framer.ts";
import { forWriting, type JsonText } from "./json-text.ts";
import type { Streams, Wire, WireListener, WireOptions } from "./wire.ts";

/** Past this much unsent output, the side that feeds it should pause. */
const CONGESTED_BYTES = 4 * MIB;
const NEWLINE = Buffer.from("\n");

/** Whole lines of JSON, in both directions, over a pair of streams. */
export class StreamWire implements Wire {
  private readonly framer: Framer;
  private congested: { sinceMs: number; drained: Promise<void> } | undefined;
  private outgoing: Buffer[] = [];
  private outgoingBytes = 0;
  private isBatching = false;
  private isSending = false;

  constructor(
    private readonly streams: Streams,
    private readonly options: WireOptions,
    listener: WireListener,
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
    const mustWait = pausesWhenCongested ? () => this.congestion() !== undefined : undefined;
    streams.input.on("data", (chunk: Buffer) => {
      if (this.isSending) {
        // A stream in memory can answer within the write, before the sender is ready for that.
        streams.input.pause().unshift(chunk);
        return process.nextTick(() => streams.input.resume());
      }
      const rest = this.framer.push(chunk, mustWait);
      const wait = (pausesWhenCongested && this.congestion()) || options.backPressure?.();
      if (wait) {
        streams.input.pause();
        void wait.then(() => streams.input.resume());
      }
      if (rest) streams.input.unshift(rest);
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
    for (const part of json.parts) this.enqueue(part);
    const last = json.parts[json.parts.length - 1] as Buffer;
    if (last[last.length - 1] !== NEWLINE[0]) this.enqueue(NEWLINE);
    if (this.isBatching) return;
    // The first message leaves at once. All others that the same chunk of input causes take one system call.
    this.isBatching = true;
    process.nextTick(this.endBatch);
    this.isSending = true;
    try {
      this.flush();
    } finally {
      this.isSending = false;
    }
  }

  congestion(limitMs = Number.POSITIVE_INFINITY): Promise<unknown> | undefined {
    const { output } = this.streams;
    if (this.unsentBytes < CONGESTED_BYTES || !output.writable) return undefined;
    this.flush();
    if (!output.writableNeedDrain) return undefined;
    this.congested ??= {
      sinceMs: performance.now(),
      drained: new Promise((resolve) => {
        const onDrained = () => {
          output.off("drain", onDrained).off("close", onDrained);
          this.congested = undefined;
          resolve();
        };
        output.on("drain", onDrained).on("close", onDrained);
      }),
    };
    const { sinceMs, drained } = this.congested;
    if (limitMs === Number.POSITIVE_INFINITY) return drained;
    const leftMs = sinceMs + limitMs - performance.now();
    return leftMs > 0 ? within(drained, leftMs) : undefined;
  }

  readonly flush = (): void => {
    const outgoing = forWriting(this.outgoing);
    const { output } = this.streams;
    this.outgoing = [];
    this.outgoingBytes = 0;
    if (outgoing.length === 0 || !output.writable) return;
    if (outgoing.length === 1) output.write(outgoing[0]);
    else {
      output.cork();
      for (const part of outgoing) output.write(part);
      output.uncork();
    }
  };

  private readonly endBatch = (): void => {
    this.isBatching = false;
    if (this.outgoing.length > 0) this.flush();
  };

  private enqueue(part: Buffer): void {
    this.outgoing.push(part);
    this.outgoingBytes += part.length;
  }
}
