import type { Peer, WireListener, WireOptions } from "./wire.ts";

/** The two ends of a connection within this process, and a function that ends it. */
export function wirePair(): [Peer, Peer, end: () => void] {
  const ends: { options: WireOptions; listener: WireListener }[] = [];
  const peer =
    (side: number): Peer =>
    (options, listener) => {
      ends[side] = { options, listener };
      return {
        send(json) {
          options.trace?.("out", json);
          // Later, as through a pipe, so that a response never arrives while its request is being sent.
          queueMicrotask(() => {
            const other = ends[1 - side];
            if (!other) return;
            other.options.trace?.("in", json);
            if (json.size > other.options.maxMessageBytes) other.listener.oversized(json, json.size);
            else other.listener.json(json);
          });
        },
      };
    };
  return [peer(0), peer(1), () => queueMicrotask(() => ends[1]?.listener.end())];
}
