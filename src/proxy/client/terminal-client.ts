import { Failure } from "../../base/failure.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { isError } from "../../jsonrpc/message.ts";
import type { Call } from "../../mcp/client-link.ts";
import { Client } from "./client.ts";

/** One command in a session. It gets the server's answers unchanged, and an error when there is no current server. */
export class TerminalClient extends Client {
  readonly priority = 0;
  readonly isListening = false;

  /** Every command counts from the same number, and a server must never see an id twice. */
  wireIdOf(): undefined {}

  override translate(call: Call): JsonText | undefined {
    if (call.method !== "subscriptions/listen") return call.json;
    return void this.reject(call, new Failure("A session cannot be listened to."));
  }

  override answered(call: Call, response: JsonText): void {
    // A command ends at once, so what it sets is kept with the handshake that the next server gets. An editor's own stays.
    const primary = this.context.primary();
    if (primary?.priority === this.priority && !isError(response)) primary.subscriptions.remember(call);
    super.answered(call, response);
  }
}
