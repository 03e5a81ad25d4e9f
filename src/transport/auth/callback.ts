/** Receives the browser when the authorization server sends it back. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { attempt } from "../../base/attempt.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { deferred } from "../../base/time.ts";

const HOST = "127.0.0.1";
const PATH = "/callback";
const HEADERS = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store", connection: "close" };

export interface Callback {
  url: string;
  state: string;
  /** The query of the first request that has this `state`. Any page can send others, so those end nothing. */
  received: Promise<URLSearchParams>;
  close(): void;
}

export async function listenForCallback(port = 0): Promise<Callback> {
  const state = randomUUID();
  const received = deferred<URLSearchParams>();
  const server = createServer((request, response) => {
    const url = attempt(() => new URL(request.url ?? "", `http://${HOST}`));
    if (url?.pathname !== PATH || url.searchParams.get("state") !== state) {
      response.writeHead(400, HEADERS).end("This is not the sign-in that reloaderoo is waiting for.\n");
      return;
    }
    response.on("close", () => received.resolve(url.searchParams));
    response.writeHead(200, HEADERS).end("You can close this page. The result is in your terminal.\n");
  });
  await once(server.listen(port, HOST), "listening").catch((error) => {
    throw new Failure(`Cannot wait for the browser: ${messageOf(error)}`, {
      remedy: "Free the port, or give another --callback-port.",
    });
  });
  const url = `http://${HOST}:${(server.address() as AddressInfo).port}${PATH}`;
  return { url, state, received: received.promise, close: () => server.close() };
}
