import type { Readable, Writable } from "node:stream";
import { Failure } from "../base/failure.ts";
import { formatBytes, MIB } from "../base/text.ts";
import type { LineListener } from "./framer.ts";
import type { JsonText } from "./json-text.ts";
import type { Id } from "./message.ts";

export const DEFAULT_MAX_MESSAGE_BYTES = 256 * MIB;

/** Carries whole messages to a peer, over any transport. */
export interface Wire {
  send(json: JsonText): void;
  /** Sends at once what is being batched. */
  flush?(): void;
  readonly unsentBytes?: number;
  /** The start of a message that the peer has begun and not ended. */
  unfinishedLine?(maxBytes: number): string;
  /** Something to wait for while the peer is behind with its reading, until it has been so for `limitMs`. */
  congestion?(limitMs?: number): Promise<unknown> | undefined;
}

export interface WireListener extends LineListener {
  end(): void;
  /** The transport will get no answer to this request. If `mayResend`, the peer has surely not run it. */
  failed?(id: Id, failure: Failure, mayResend: boolean): void;
}

export interface WireOptions {
  maxMessageBytes: number;
  trace?(direction: "in" | "out", json: JsonText): void;
  /** Asked after each piece of input. No more is read until what it gives has resolved. */
  backPressure?(): Promise<unknown> | undefined;
}

export interface Streams {
  input: Readable;
  output: Writable;
}

/** The other end: streams that carry one message a line, or a transport that makes its own wire. */
export type Peer = Streams | ((options: WireOptions, listener: WireListener) => Wire);

export const tooLarge = (what: string, size: number, { maxMessageBytes }: WireOptions): Failure =>
  new Failure(`${what} is ${formatBytes(size)}, over the limit of ${formatBytes(maxMessageBytes)} for one message.`, {
    remedy: "Send less, or raise --max-message-size.",
  });
