import { errorFor, METHOD_NOT_FOUND, type Notification, type Request, resultFor } from "../jsonrpc/message.ts";
import type { ClientLink } from "../mcp/client-link.ts";
import { PROGRESS_TOKEN_PREFIX } from "../mcp/era.ts";
import type { Backend } from "./backend.ts";
import type { Opening } from "./opening.ts";
import type { ServerRequests } from "./server-requests.ts";

/** Decides who hears what the server says unasked: the client that owns the proxy, or a guest from a terminal. */
export class Audience {
  readonly guests = new Set<ClientLink>();

  constructor(
    private readonly client: ClientLink,
    private readonly opening: Opening,
    private readonly serverRequests: ServerRequests,
  ) {}

  /** Nobody, until the client has spoken, if a guest spoke first. */
  get owner(): ClientLink | undefined {
    return this.opening.byGuest ? undefined : this.client;
  }

  ask(request: Request, backend: Backend): void {
    // Roots last beyond one call, so a guest must not answer for the owner.
    const client =
      (request.method === "roots/list" ? this.owner : undefined) ??
      this.concerned(backend).at(-1) ??
      [...this.guests].at(-1);
    if (client) this.serverRequests.relay(request, client);
    else if (request.method === "ping") backend.send(resultFor(request.json, {}));
    else if (request.method === "roots/list") backend.send(resultFor(request.json, { roots: [] }));
    else backend.send(errorFor(request.json, METHOD_NOT_FOUND, "No client is attached to this session"));
  }

  tell({ method, json }: Notification, backend: Backend): void {
    const forGuest =
      method === "notifications/progress" &&
      json.source("params", "progressToken")?.startsWith(`"${PROGRESS_TOKEN_PREFIX}`);
    if (forGuest && backend.hadGuests) for (const guest of this.guests) guest.send(json);
    else if (method === "notifications/message") for (const client of this.concerned(backend)) client.send(json);
    else this.owner?.send(json);
  }

  /** Those whose calls are open, with the owner last. A message does not say which call it belongs to. */
  private concerned(backend: Backend): ClientLink[] {
    const { owner } = this;
    const guests = [...this.guests].filter((guest) => backend.isServing(guest));
    return owner && (guests.length === 0 || backend.isServing(owner)) ? [...guests, owner] : guests;
  }
}
