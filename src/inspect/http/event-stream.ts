import type { Readable } from "node:stream";
import { createParser } from "eventsource-parser";

/** Tells the SDK that a stream has served its purpose and need not be resumed. */
const SOME_RESPONSE = '{"jsonrpc":"2.0","id":0,"result":{}}';

/**
 * Hands each message of an event stream to `receive`, which says whether it was a response.
 * The stream that is returned keeps only what steers a transport: event ids, retry delays and the endpoint.
 */
export function divertMessages(source: Readable, receive: (data: string) => boolean): ReadableStream<Uint8Array> {
  let open = true;
  return new ReadableStream({
    start(controller) {
      const pass = (fields: string) => open && controller.enqueue(Buffer.from(`${fields}\n\n`));
      const parser = createParser({
        onRetry: (ms) => pass(`retry: ${ms}`),
        onEvent({ event = "message", id, data }) {
          if (event === "endpoint") pass(`event: endpoint\ndata: ${data}`);
          const answered = event === "message" && data !== "" && receive(data);
          if (id) pass(`id: ${id}\ndata: `);
          if (answered) pass(`data: ${SOME_RESPONSE}`);
        },
      });
      source.setEncoding("utf8").on("data", parser.feed);
      // A broken stream and one that ends early are resumed or reported alike.
      source.on("error", () => {}).on("close", () => open && controller.close());
    },
    cancel() {
      open = false;
      source.destroy();
    },
  });
}
