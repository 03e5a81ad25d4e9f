import { asObject } from "../../base/record.ts";
import { JsonText } from "../../jsonrpc/json-text.ts";
import {
  errorFor,
  type Id,
  INTERNAL_ERROR,
  idSource,
  notification,
  type Request,
  type Response,
} from "../../jsonrpc/message.ts";
import type { ClientLink } from "../../mcp/client-link.ts";

interface Asked {
  client: ClientLink;
  id: Id;
  idSource: string;
  progressToken: unknown;
  /** The token that the client sees. */
  shownToken: unknown;
}

/** Requests from server to client. Every generation counts from zero, and a client must not see an id twice. */
export class ServerRequests {
  private readonly open = new Map<unknown, Asked>();
  private nextId = 1;
  /** Tokens of requests that were open when their server went. Progress on them may still be on its way. */
  private readonly orphanedTokens = new Set<unknown>();

  relay({ id, json }: Request, client: ClientLink): void {
    const ourId = this.nextId++;
    const { progressToken } = asObject(json.get("params", "_meta"));
    const shownToken = this.orphanedTokens.has(progressToken) ? `reloaderoo-${ourId}` : progressToken;
    this.open.set(ourId, { client, id, idSource: idSource(json), progressToken, shownToken });
    const shown =
      shownToken === progressToken ? json : json.with(["params", "_meta", "progressToken"], JSON.stringify(shownToken));
    client.send(shown.with(["id"], String(ourId)));
  }

  /** The client's answer as the server should see it, or nothing when it comes too late. */
  answer({ id, json }: Response): JsonText | undefined {
    const asked = this.open.get(id);
    this.open.delete(id);
    return asked && json.with(["id"], asked.idSource);
  }

  /** The client's progress as the server should see it, or nothing when it is for an earlier server. */
  progress(json: JsonText): JsonText | undefined {
    const token = json.get("params", "progressToken");
    for (const { shownToken, progressToken } of this.open.values()) {
      if (shownToken !== token) continue;
      return token === progressToken ? json : json.with(["params", "progressToken"], JSON.stringify(progressToken));
    }
    return this.orphanedTokens.has(token) ? undefined : json;
  }

  /** Passes on the server's cancellation of one of its own requests. */
  cancel(json: JsonText): void {
    const id = json.get("params", "requestId");
    for (const [ourId, asked] of this.open) {
      if (asked.id !== id) continue;
      this.open.delete(ourId);
      asked.client.send(json.with(["params", "requestId"], String(ourId)));
    }
  }

  /** Errors for the requests that a client which has left will never answer. */
  abandonedBy(client: ClientLink): JsonText[] {
    return [...this.open].flatMap(([ourId, asked]) => {
      if (asked.client !== client) return [];
      this.open.delete(ourId);
      return errorFor(JsonText.fromSource(`{"id":${asked.idSource}}`), INTERNAL_ERROR, "The client has left");
    });
  }

  cancelAll(reason: string): void {
    for (const [requestId, { client, shownToken }] of this.open) {
      if (shownToken !== undefined) this.orphanedTokens.add(shownToken);
      client.send(notification("notifications/cancelled", { requestId, reason }));
    }
    this.open.clear();
  }
}
