import { Failure } from "../base/failure.ts";
import { sleep } from "../base/time.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import type { Call } from "../mcp/client-link.ts";
import type { Backend } from "./backend.ts";

const SILENCE_MS = 1000;
/** A server that reads both requests at once may answer the second first. */
const OUT_OF_ORDER_MS = 250;

/**
 * `server/discover` before the era is known. Old servers exit on it or ignore it, and neither is a fault:
 * the client only needs a prompt refusal so that it can fall back to `initialize`.
 */
export class Probes {
  private readonly waiting = new Set<Call>();

  constructor(
    private readonly relay: (call: Call, response: JsonText, backend: Backend) => void,
    private readonly refuse: (call: Call, failure: Failure) => void,
  ) {}

  add(call: Call, backend: Backend | undefined): void {
    this.waiting.add(call);
    call.onCancel = () => this.waiting.delete(call);
    if (backend) this.send(call, backend);
  }

  sendAll(backend: Backend): void {
    for (const call of this.waiting) this.send(call, backend);
  }

  /** Says whether there were any. */
  refuseAll(failure: Failure): boolean {
    const calls = [...this.waiting];
    this.waiting.clear();
    for (const call of calls) this.refuse(call, failure);
    return calls.length > 0;
  }

  private send(call: Call, backend: Backend): void {
    backend.link.send(call.json, call.client.isGuest ? undefined : call.id, {
      answer: (response) => this.waiting.delete(call) && this.relay(call, response, backend),
      fail() {},
    });
    // Silence may be a slow start. An answer to a later request shows that it is not.
    const checkIfIgnored = async () => {
      if (!this.waiting.has(call) || backend.retired) return;
      await backend.link.ask("ping", { _meta: call.json.get("params", "_meta") });
      await sleep(OUT_OF_ORDER_MS);
      if (this.waiting.delete(call)) this.refuse(call, new Failure("The server ignored server/discover."));
    };
    setTimeout(() => checkIfIgnored().catch(() => {}), SILENCE_MS).unref();
  }
}
