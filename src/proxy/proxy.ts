import type { Failure } from "../base/failure.ts";
import { deferred, formatDuration, TIMED_OUT, unlessAborted, within } from "../base/time.ts";
import { sameJson } from "../catalog/canonical.ts";
import type { Notification } from "../jsonrpc/message.ts";
import type { Streams } from "../jsonrpc/wire.ts";
import { ClientLink, LAST_ANSWERS_MS } from "../mcp/client-link.ts";
import type { Connection } from "../mcp/connection.ts";
import { KINDS } from "../mcp/era.ts";
import type { OwnTool } from "../mcp/own-tool.ts";
import type { Launcher, Tenant } from "../supervisor/roles.ts";
import { Supervisor } from "../supervisor/supervisor.ts";
import type { Demand } from "../watch/watch.ts";
import { Answers } from "./answers.ts";
import { Audience } from "./audience.ts";
import { Backend } from "./backend.ts";
import { Exchanges } from "./exchanges.ts";
import { KnownLists } from "./known-lists.ts";
import type { LastStart } from "./last-start.ts";
import { Opening } from "./opening.ts";
import { createToolbox } from "./own-tools.ts";
import { Relay, type RelayParts } from "./relay.ts";
import { SchemaNotes } from "./schema-notes.ts";
import { ServerRequests } from "./server-requests.ts";
import type { ProxyContext } from "./settings.ts";
import { Subscriptions } from "./subscriptions.ts";
import { Survey } from "./survey.ts";

/** A server that has stopped reading must not keep `restart_server` from being read. */
const STALLED_SERVER_MS = 1000;
/** The lists come one by one, and the first calls go before the cache. */
const SAVE_AFTER_MS = 300;

/** Keeps one client attached while servers come and go. */
export class ReloadProxy implements Tenant {
  readonly supervisor: Supervisor;
  private readonly client: ClientLink;
  private readonly parts: RelayParts;
  private readonly relay: Relay;
  private readonly audience: Audience;
  private readonly left = deferred();
  private generation = 0;
  /** Whether the client has seen lists other than the newest server's. */
  private listsOutdated = false;
  private replaying = false;
  private readonly known = { client: new KnownLists(), guests: new KnownLists() };
  /** Whether `known` has every list, so that the old server need not be asked before it goes. */
  private knowsAllLists = false;
  private readonly schemaNotes: SchemaNotes;
  private unsaved: { timer: NodeJS.Timeout; start: LastStart } | undefined;

  constructor(
    streams: Streams,
    launcher: Launcher,
    private readonly context: ProxyContext,
  ) {
    const { settings, report, wires } = context;
    const opening = new Opening(settings, () => context.lastStart?.load());
    const subscriptions = new Subscriptions(opening, settings);
    const survey = new Survey(() => this.saveSoon());
    const toolbox = createToolbox(context, survey, opening, {
      restart: (force, byGuest) => this.restart(force, this.known[byGuest ? "guests" : "client"]),
      greeting: () => this.relay.backend?.greeting,
    });
    this.schemaNotes = new SchemaNotes(survey, toolbox);
    const answers = new Answers(opening, subscriptions, survey, toolbox, this.known.client, this.schemaNotes);
    this.parts = {
      settings,
      opening,
      subscriptions,
      survey,
      toolbox,
      answers,
      serverRequests: new ServerRequests(),
      exchanges: new Exchanges(),
    };
    const relay = new Relay(this.parts, () => this.supervisor);
    this.relay = relay;
    this.supervisor = new Supervisor(
      launcher,
      this,
      settings,
      report,
      () => `Fix the error, then ${settings.watching ? "save a watched file or " : ""}${toolbox.restartHint}.`,
    );
    this.client = new ClientLink(streams, wires.client, {
      call: (call) => {
        if (opening.byGuest) this.takeOver();
        relay.call(call);
      },
      notification: (message) => relay.notification(message),
      response: (message) => relay.response(message),
      end: () => void within(this.client.idle(), LAST_ANSWERS_MS).then(() => this.left.resolve()),
    });
    this.audience = new Audience(this.client, opening, this.parts.serverRequests);
    streams.input.on(
      "data",
      () => relay.backend && this.client.wire.pauseFor(relay.backend.link.wire, STALLED_SERVER_MS),
    );
  }

  /** Resolves when the client has closed its end and its last calls have had their chance. */
  get clientGone(): Promise<void> {
    return this.left.promise;
  }

  async close(): Promise<void> {
    this.save();
    await this.supervisor.close();
    for (const client of [this.client, ...this.audience.guests]) client.abandon();
  }

  /** Makes every request wait until `seeSaves` has reported the saves that came before it. */
  watchWith(seeSaves: (done: () => void, demand: () => Demand) => void): void {
    const { relay } = this;
    relay.gate.seeSaves = (done, passengers) => seeSaves(done, () => relay.demandOf(passengers));
  }

  /** Lets a guest share the server. Its calls are held and drained like the client's, who sees nothing of them. */
  admit(streams: Streams): void {
    const { relay, audience } = this;
    const { opening, serverRequests } = this.parts;
    const guest: ClientLink = new ClientLink(
      streams,
      this.context.wires.client,
      {
        call: (call) => relay.call(call),
        notification: (message) =>
          (opening.byGuest || message.method === "notifications/progress") && relay.notification(message),
        response: (message) => relay.response(message),
        end() {
          audience.guests.delete(guest);
          guest.cancelAll();
          for (const error of serverRequests.abandonedBy(guest)) relay.backend?.send(error);
        },
      },
      true,
    );
    audience.guests.add(guest);
  }

  /** What `restart_server` does and says. */
  async restartForGuest(force: boolean): Promise<string> {
    const context = { signal: new AbortController().signal, progress() {}, byGuest: true };
    return String(await this.parts.toolbox.restart.run({ force }, context));
  }

  addTools(tools: OwnTool[]): void {
    this.parts.toolbox.add(tools);
  }

  hold(): void {
    this.relay.hold();
  }

  async idle(): Promise<void> {
    await this.relay.backend?.idle();
  }

  async drained(): Promise<void> {
    await Promise.all([this.relay.backend?.drained(), !this.knowsAllLists && this.parts.survey.refresh()]);
  }

  retire(reason: Failure, crashed: boolean): boolean {
    const { survey, serverRequests } = this.parts;
    const { backend } = this.relay;
    this.relay.backend = undefined;
    if (backend && survey.isFollowing(backend)) {
      for (const known of Object.values(this.known)) known.assume(survey.catalog);
      this.knowsAllLists = true;
    }
    survey.follow(undefined);
    serverRequests.cancelAll(reason.message);
    backend?.retire(reason);
    return crashed && this.relay.probes.refuseAll(reason);
  }

  async adopt(connection: Connection, signal: AbortSignal): Promise<void> {
    const { opening, subscriptions, survey } = this.parts;
    const backend = this.attach(connection);
    this.relay.probes.sendAll(backend);
    await unlessAborted(opening.begun, signal);

    const relaysHandshake = opening.unanswered;
    const introduce = async () => {
      if (!(await opening.introduce(backend))) return;
      this.listsOutdated = true;
      await subscriptions.replay(backend);
    };
    // A first launch may be installing its dependencies, so it is waited for however long it takes.
    const limitMs = this.generation === 1 ? Number.POSITIVE_INFINITY : this.context.settings.restartTimeout;
    if ((await this.supervisor.withinUnlessDebugging(introduce(), limitMs, signal)) === TIMED_OUT) {
      throw this.relay.notReady(`The server did not answer within ${formatDuration(limitMs)} (--restart-timeout).`);
    }
    this.replaying = false;
    // Otherwise the client has yet to finish its handshake, and the relay starts the survey when it has.
    if (!relaysHandshake || backend.initialized) survey.follow(backend);
  }

  resume(failure: Failure | undefined, { quiet } = { quiet: false }): void {
    const { owner } = this.audience;
    if (!failure && this.listsOutdated && owner) {
      if (quiet) void this.announceIfChanged(owner);
      else this.parts.subscriptions.announce(owner);
    }
    if (!failure) this.listsOutdated = false;
    this.relay.resume(failure);
  }

  /** Clients answer an announcement by listing, so a reload that a list set off could otherwise lead to the next. */
  private async announceIfChanged(client: ClientLink): Promise<void> {
    const { survey, subscriptions } = this.parts;
    const before = survey.catalog;
    await survey.refresh();
    if (!sameJson(before, survey.catalog)) subscriptions.announce(client);
  }

  /** A server that a guest greeted has not heard the client's own version and capabilities. */
  private takeOver(): void {
    this.parts.opening.reset();
    void this.supervisor.reload({ kind: "request", cause: "Reloading: the client has connected", force: true });
  }

  private async restart(force: boolean, known: KnownLists) {
    const { survey } = this.parts;
    const earlier = survey.catalog;
    const failure = await this.supervisor.reload({
      kind: "request",
      cause: "Reloading: a restart was requested",
      force,
    });
    if (!failure) await survey.refresh();
    const before = known.assume(earlier);
    if (!failure) await survey.awaitItemsOf(before);
    if (!failure) known.reported(survey.catalog);
    return { failure, before, after: survey.catalog };
  }

  private saveSoon(): void {
    const { greeting, speaksStateless } = this.relay.backend ?? {};
    if (!greeting) return;
    const timer = this.unsaved?.timer ?? setTimeout(() => this.save(), SAVE_AFTER_MS).unref();
    this.unsaved = { timer, start: { greeting, speaksStateless, catalog: this.parts.survey.catalog } };
  }

  private save(): void {
    if (!this.unsaved) return;
    clearTimeout(this.unsaved.timer);
    this.context.lastStart?.save(this.unsaved.start);
    this.unsaved = undefined;
  }

  private attach(connection: Connection): Backend {
    const { ring, report, echo, wires } = this.context;
    const { answers, opening } = this.parts;
    let warned = false;
    const backend: Backend = new Backend(
      connection,
      wires.server,
      {
        request: (request) => this.audience.ask(request, backend),
        notification: (message) => this.relayNotification(message, backend),
        unaddressed: (error) => this.audience.owner?.send(error),
        noise(text) {
          ring.add("stdout", text);
          echo(`${text}\n`);
          // What a server had half written when it ended is no fault of its output.
          if (warned || connection.streams.input.readableEnded || backend.retired) return;
          warned = true;
          report(
            "warning",
            "The server wrote to stdout what is not JSON-RPC. Clients may drop it for that: log to stderr.",
          );
        },
        end() {},
      },
      answers,
      this.parts.exchanges,
      opening.envelope,
    );
    connection.streams.input.on("data", () => backend.retired || backend.link.wire.pauseFor(this.client.wire));
    this.replaying = ++this.generation > 1;
    if (this.parts.toolbox.firstListed) this.schemaNotes.reloaded();
    this.relay.backend = backend;
    return backend;
  }

  private relayNotification(message: Notification, backend: Backend): void {
    const { subscriptions, serverRequests, survey } = this.parts;
    const { method, json } = message;
    if (subscriptions.intercept(message, backend)) return;
    const changed = KINDS.find((kind) => method === `notifications/${kind}/list_changed`);
    if (changed) survey.changed(changed);
    if (method === "notifications/cancelled") serverRequests.cancel(json);
    else if (!(changed && this.replaying)) this.audience.tell(message, backend);
  }
}
