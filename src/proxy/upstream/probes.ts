import { Failure } from "../../base/failure.ts";
import { sleep } from "../../base/time.ts";
import type { Call } from "../../mcp/client-link.ts";
import type { Client } from "../client/client.ts";
import type { Upstream } from "./upstream.ts";

const SILENCE_MS = 1000;
/** A server that reads both requests at once may answer the second first. */
const OUT_OF_ORDER_MS = 250;

/**
 * `server/discover` before the era is known. Old servers exit on it or ignore it, and neither is a fault:
 * the client only needs a prompt refusal so that it can fall back to `initialize`.
 */
export class Probes {
  private readonly waiting = new Map<Call, Client>();

  get size(): number {
    return this.waiting.size;
  }

  add(client: Client, call: Call, upstream: Upstream | undefined): void {
    this.waiting.set(call, client);
    call.onCancel = () => this.waiting.delete(call);
    if (upstream) this.send(client, call, upstream);
  }

  sendAll(upstream: Upstream): void {
    for (const [call, client] of this.waiting) this.send(client, call, upstream);
  }

  /** Drops each probe that `take` accepts. */
  takeWhere(take: (client: Client, call: Call) => boolean): void {
    for (const [call, client] of this.waiting) if (take(client, call)) this.waiting.delete(call);
  }

  /** Fails every probe, or only those of one client. */
  failAll(failure: Failure, only?: Client): void {
    for (const [call, client] of this.waiting)
      if (client === (only ?? client) && this.waiting.delete(call)) client.serverUnavailable(call, failure);
  }

  private send(client: Client, call: Call, upstream: Upstream): void {
    upstream.link.send(call.json, client.wireIdOf(call), {
      answer: (response) => {
        upstream.handshake.note(call.method, response);
        if (this.waiting.delete(call)) client.answered(call, response, upstream);
      },
      fail() {},
    });
    // Silence may be a slow start. An answer to a later request shows that it is not.
    const checkIfIgnored = async () => {
      if (!this.waiting.has(call) || upstream.closed) return;
      await upstream.link.request("ping", { _meta: call.json.get("params", "_meta") });
      await sleep(OUT_OF_ORDER_MS);
      if (this.waiting.delete(call)) client.serverUnavailable(call, new Failure("The server ignored server/discover."));
    };
    setTimeout(() => checkIfIgnored().catch(() => {}), SILENCE_MS).unref();
  }
}
