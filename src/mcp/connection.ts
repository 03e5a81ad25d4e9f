import type { Failure } from "../base/failure.ts";
import type { Grace } from "../child/child.ts";
import type { Streams, Wire } from "../jsonrpc/wire.ts";

/** The way to one running server. Each transport gives one. */
export interface Connection {
  /** They carry one JSON-RPC message a line. */
  streams: Streams;
  /** Set when the server is a process of ours. */
  pid?: number;
  /** Settles the moment that the server is known to be gone. */
  lost: Promise<unknown>;
  /** Follows `lost`, with the reason and the server's last output. */
  ended: Promise<Failure>;
  /** What the server has printed lately. */
  evidence(): string;
  /** The likeliest reason why it has not answered. `noise` is stdout that the connection has not kept. */
  silenceHint(wire: Wire, noise?: string): string;
  /** Says whether the server exited when its input ended. */
  close(grace: Grace): Promise<boolean>;
}

/** What a server has printed lately, and any message that it has begun and not ended. */
export function lastOutput(connection: Connection, wire: Wire): string {
  const unfinished = wire.unfinishedLine(200).trim();
  return [connection.evidence(), unfinished && `stdout, with no newline yet: ${unfinished}`].filter(Boolean).join("\n");
}
