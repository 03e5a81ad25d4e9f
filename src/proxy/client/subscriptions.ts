import { asArray } from "../../base/record.ts";
import { TIMED_OUT, within } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { type Id, idSource, isError, type Notification, notification } from "../../jsonrpc/message.ts";
import type { ClientHandshake } from "../../mcp/client-handshake.ts";
import type { Call, ClientLink } from "../../mcp/client-link.ts";
import { META } from "../../mcp/era.ts";
import { ACKNOWLEDGED, acknowledgement, filterOf, notificationOn, subscriptionIdOf } from "../../mcp/listen.ts";
import { KINDS, type Kind } from "../../mcp/methods.ts";
import type { ProxySettings } from "../context.ts";
import type { Upstream } from "../upstream/upstream.ts";

/** A server that exits ends its listens first. A client that saw that would never listen again, so we wait to see. */
const EXIT_WAIT_MS = 250;
/** A server that ignores what we replay must not hold up the reload. */
const REPLAY_MS = 2000;

interface Listen {
  call: Call;
  acknowledged: boolean;
  /** Its id at the current server. */
  wireId?: Id;
  /** Whether the current server has accepted it. */
  accepted?: boolean;
}

/** The state that the client has set up in the server, and that each new server must be given again. */
export class Subscriptions {
  private logLevel: unknown;
  private readonly uris = new Set<unknown>();
  private readonly listens = new Set<Listen>();

  constructor(
    private readonly handshake: ClientHandshake,
    private readonly settings: () => Readonly<ProxySettings>,
    private readonly wireIdOf: (call: Call) => Id | undefined,
  ) {}

  isSubscribedTo(uri: unknown): boolean {
    return this.uris.has(uri);
  }

  /** Notes an accepted request. Says whether it is one that sets state. */
  remember({ method, json }: Call): boolean {
    if (method === "logging/setLevel") this.logLevel = json.get("params", "level");
    else if (method === "resources/subscribe") this.uris.add(json.get("params", "uri"));
    else if (method === "resources/unsubscribe") this.uris.delete(json.get("params", "uri"));
    else return false;
    return true;
  }

  listen(call: Call, upstream: Upstream | undefined): void {
    const listen: Listen = { call, acknowledged: false };
    this.listens.add(listen);
    call.onCancel = () => this.listens.delete(listen);
    if (upstream) this.open(listen, upstream);
    else this.acknowledge(listen);
  }

  async replay(upstream: Upstream): Promise<void> {
    for (const listen of this.listens) this.open(listen, upstream);
    if (!this.settings().resubscribe) this.uris.clear();
    const requests = [...this.uris].map((uri) => upstream.handshake.request("resources/subscribe", { uri }));
    if (this.logLevel) requests.push(upstream.handshake.request("logging/setLevel", { level: this.logLevel }));
    if (requests.length > 0) await within(Promise.allSettled(requests), REPLAY_MS);
  }

  /** Deals with a server's notification that belongs to one of these listens. Says whether it was one. */
  intercept({ method, json: original }: Notification, upstream: Upstream): boolean {
    if (this.listens.size === 0) return false;
    const ending = method === "notifications/cancelled";
    const wireId = ending ? original.get("params", "requestId") : subscriptionIdOf(original);
    const listen = wireId === undefined ? undefined : [...this.listens].find((each) => each.wireId === wireId);
    if (!listen) return false;
    const { call } = listen;
    const path = ending ? ["params", "requestId"] : ["params", "_meta", META.subscriptionId];
    const json = wireId === call.id ? original : original.with(path, idSource(call.json));
    if (ending) {
      void this.end(listen, upstream, () => {
        call.notify(json);
        call.onCancel = () => upstream.link.forget(wireId as Id);
        call.cancel();
      });
    } else if (method === ACKNOWLEDGED) {
      listen.accepted = true;
      this.acknowledge(listen, json);
    } else call.notify(json);
    return true;
  }

  /** Tells the client that anything may have changed. */
  announce(client: ClientLink): void {
    if (this.handshake.era && this.handshake.hasSession) {
      for (const kind of this.kinds) client.send(notification(`notifications/${kind}/list_changed`));
      for (const uri of this.uris) client.send(notification("notifications/resources/updated", { uri }));
    }
    for (const listen of this.listens) this.acknowledge(listen);
    for (const kind of this.kinds) this.announceOnListens(kind);
    for (const { call } of this.listens) {
      for (const uri of asArray(filterOf(call.json).resourceSubscriptions))
        call.notify(notificationOn(call.json, "notifications/resources/updated", { uri }));
    }
  }

  announceOnListens(kind: Kind): void {
    for (const { call } of this.listens) {
      if (filterOf(call.json)[`${kind}ListChanged`])
        call.notify(notificationOn(call.json, `notifications/${kind}/list_changed`));
    }
  }

  /** The lists that the client was told of. */
  private get kinds(): Kind[] {
    return KINDS.filter((kind) => this.handshake.advertised?.capabilities[kind]);
  }

  private open(listen: Listen, upstream: Upstream): void {
    const { call } = listen;
    listen.accepted = false;
    const wireId: Id = upstream.link.send(call.json, this.wireIdOf(call), {
      answer: (response) => {
        // A server with nothing to offer may refuse, but the client was promised our list changes.
        if (isError(response) && !listen.accepted && (listen.acknowledged || this.listFilter(call.json).length > 0)) {
          this.acknowledge(listen);
        } else void this.end(listen, upstream, () => call.answer(response));
      },
      fail: () => this.acknowledge(listen),
    });
    listen.wireId = wireId;
    call.onCancel = (cancellation) => {
      this.listens.delete(listen);
      upstream.cancel(wireId, wireId === call.id ? cancellation : undefined);
    };
  }

  private async end(listen: Listen, upstream: Upstream, tellClient: () => void): Promise<void> {
    if ((await within(upstream.connection.lost, EXIT_WAIT_MS)) !== TIMED_OUT || upstream.closed) return;
    if (this.listens.delete(listen)) tellClient();
  }

  /** The filter keys that the client asked for and that we grant whatever the server says. */
  private listFilter(listen: JsonText): string[] {
    const asked = filterOf(listen);
    return this.kinds.map((kind) => `${kind}ListChanged`).filter((key) => asked[key]);
  }

  /** Sends the one acknowledgement that a listen gets: the server's, widened, or else our own. */
  private acknowledge(listen: Listen, fromServer?: JsonText): void {
    if (listen.acknowledged) return;
    listen.acknowledged = true;
    const { json } = listen.call;
    const base = fromServer ?? acknowledgement(json, { resourceSubscriptions: filterOf(json).resourceSubscriptions });
    listen.call.notify(
      this.listFilter(json).reduce((ack, key) => ack.with(["params", "notifications", key], "true"), base),
    );
  }
}
