import { Failure } from "../base/failure.ts";
import { formatBytes } from "../base/text.ts";
import { formatDuration } from "../base/time.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, METHOD_NOT_FOUND, type Notification, type Response, resultFor } from "../jsonrpc/message.ts";
import { Call } from "../mcp/client-link.ts";
import { lastOutput, silenceHint } from "../mcp/connection.ts";
import { eraOpenedBy, greetingResult, listNamedBy, ONLY_WITH_HANDSHAKE, RUNS_CODE, versionFor } from "../mcp/era.ts";
import { answerTool, errorResult, readArguments, serveCall, textResult } from "../mcp/own-tool.ts";
import type { Phase } from "../supervisor/supervisor.ts";
import type { Demand } from "../watch/watch.ts";
import type { Answers } from "./answers.ts";
import type { Backend } from "./backend.ts";
import type { Exchanges } from "./exchanges.ts";
import { Gate, MAX_HELD_BYTES, type Passenger } from "./gate.ts";
import type { Opening } from "./opening.ts";
import { Probes } from "./probes.ts";
import type { ServerRequests } from "./server-requests.ts";
import type { ProxySettings } from "./settings.ts";
import type { Subscriptions } from "./subscriptions.ts";
import type { Survey } from "./survey.ts";
import type { Passage, Toolbox } from "./toolbox.ts";

/** What a client may send before its handshake has ended. */
const OPENING = new Set(["initialize", "server/discover", "ping", "logging/setLevel"]);
/** What a client sends as it connects, and will not wait long for. */
const CONNECTING = new Set(["subscriptions/listen", "logging/setLevel", "server/discover"]);

export interface RelayParts {
  settings: ProxySettings;
  opening: Opening;
  subscriptions: Subscriptions;
  survey: Survey;
  toolbox: Toolbox;
  answers: Answers;
  serverRequests: ServerRequests;
  exchanges: Exchanges;
}

/** Decides where each of the client's messages goes: to the server, to our own tools, or into the queue. */
export class Relay {
  /** The running server, ready or not. */
  backend: Backend | undefined;
  readonly probes: Probes;
  /** Why there is no server, or why its code is out of date. */
  private failure: Failure | undefined;
  readonly gate: Gate;
  private surveyedFor: Call | undefined;
  /** Until the first launch has an outcome, the client's patience is limited. */
  private firstLaunch: { budget?: NodeJS.Timeout; overdue?: boolean } | undefined = {};

  constructor(
    private readonly parts: RelayParts,
    private readonly reload: () => { phase: Phase; waitsForDebugger(): boolean },
  ) {
    const { answers, settings } = parts;
    this.probes = new Probes(answers.answered, answers.failed);
    this.gate = new Gate({
      dispatch: (passenger) => this.dispatch(passenger),
      refuse: answers.failed,
      patienceMs: () => settings.buildMs + settings.drainTimeout + settings.restartDelay + settings.restartTimeout,
      overdue: () => this.overdue(),
    });
  }

  call(call: Call): void {
    const { opening, settings } = this.parts;
    if (this.firstLaunch && !call.client.isGuest) this.firstLaunch.budget ??= this.startBudget();
    if (!opening.era && call.method === "server/discover" && settings.era !== "stateless") this.probe(call);
    else if (!opening.era && call.method === "ping") call.answer(resultFor(call.json, {}));
    else {
      opening.note(call);
      const exchange = this.parts.exchanges.resume(call);
      if (exchange === "open") this.continueExchange(call);
      else if (exchange) this.parts.answers.failed(call, exchange);
      else if (!this.gate.isHolding || !this.serveWhileHolding(call)) this.gate.pass(call);
    }
  }

  /** Progress and answers are never held: a call that waits on them would never drain. */
  notification(message: Notification): void {
    if (message.method === "notifications/progress") this.sendAtOnce(this.parts.serverRequests.progress(message.json));
    else this.gate.pass(message);
  }

  response(message: Response): void {
    this.sendAtOnce(this.parts.serverRequests.answer(message));
  }

  hold(): void {
    this.gate.hold();
    queueMicrotask(() => this.gate.offer((call) => this.gate.isHolding && this.serveWhileHolding(call)));
  }

  resume(failure: Failure | undefined): void {
    this.failure = failure;
    clearTimeout(this.firstLaunch?.budget);
    this.firstLaunch = undefined;
    if (failure) this.probes.refuseAll(failure);
    const { unanswered } = this.parts.opening;
    if (unanswered) this.dispatch(unanswered);
    this.gate.open();
  }

  /** What these messages need of the server: that its code runs, that it is read, or nothing that a save changes. */
  demandOf(passengers: Passenger[]): Demand {
    const calls = passengers.filter((each) => each instanceof Call && !this.isForOwnTool(each));
    if (calls.some(({ method }) => RUNS_CODE.has(method) && method !== "resources/read")) return "call";
    const isRead = (method: string) =>
      listNamedBy(method) || method === "resources/read" || method === "completion/complete";
    return calls.some(({ method }) => isRead(method)) ? "read" : undefined;
  }

  notReady(message: string): Failure {
    const { backend } = this;
    if (!backend) return new Failure(message);
    const { connection, link } = backend;
    return new Failure(message, {
      evidence: lastOutput(connection, link.wire),
      remedy: silenceHint(connection, link.wire),
    });
  }

  private overdue(): Failure | undefined {
    const reload = this.reload();
    if (reload.waitsForDebugger()) return undefined;
    const message = "The server is still not ready, so the request was not sent.";
    if (reload.phase !== "draining") return this.notReady(message);
    const remedy = `A reload is waiting for a call that is still open. To end that call, ${this.parts.toolbox.restartHint} with force.`;
    return new Failure(message, { remedy });
  }

  /** Why the client's first requests get no answer from the server. */
  private stillStarting(waitedMs: number): Failure {
    const reload = this.reload();
    if (reload.phase === "building") return new Failure("The server is still building.");
    if (reload.waitsForDebugger()) return new Failure("The server is waiting for a debugger.");
    return this.notReady(`The server has not answered within ${formatDuration(waitedMs)}.`);
  }

  private isForOwnTool({ method, json, client }: Call): boolean {
    const tool = method === "tools/call" && !client.isGuest && this.parts.toolbox.find(json.get("params", "name"));
    return !!tool && "run" in tool;
  }

  /** It is not held, since a reload is waiting for it to end. */
  private continueExchange(call: Call): void {
    const { toolbox } = this.parts;
    const name = call.method === "tools/call" && !call.client.isGuest ? call.json.get("params", "name") : undefined;
    const tool = toolbox.find(name);
    if (tool && !("run" in tool)) this.passThrough(tool, call);
    else this.backend?.forward(call, toolbox.unprefixed(call.json, name));
  }

  private probe(call: Call): void {
    if (this.parts.settings.era === "handshake") call.answer(errorFor(call.json, METHOD_NOT_FOUND, "Method not found"));
    else if (this.firstLaunch?.overdue)
      this.parts.answers.failed(call, this.stillStarting(this.parts.settings.handshakeTimeout));
    else if (!this.gate.isHolding && this.failure) this.parts.answers.failed(call, this.failure);
    else this.probes.add(call, this.backend);
  }

  private sendAtOnce(json: JsonText | undefined): void {
    if (json) this.backend?.send(json);
  }

  private startBudget(): NodeJS.Timeout {
    const budgetMs = this.parts.settings.handshakeTimeout;
    return setTimeout(() => {
      const failure = this.stillStarting(budgetMs);
      this.firstLaunch = { ...this.firstLaunch, overdue: true };
      this.probes.refuseAll(failure);
      const { unanswered } = this.parts.opening;
      if (unanswered) this.parts.answers.failed(unanswered, failure);
      this.gate.offer((call) => this.serveWhileHolding(call));
    }, budgetMs).unref();
  }

  /** Says whether the call needs no place in the queue. */
  private serveWhileHolding(call: Call): boolean {
    const { opening, toolbox, answers, settings } = this.parts;
    const { method } = call;
    if (call.client.isGuest) return call === opening.unanswered;
    const connecting = call === opening.unanswered || CONNECTING.has(method) || listNamedBy(method);
    if (connecting && this.firstLaunch?.overdue) answers.failed(call, this.stillStarting(settings.handshakeTimeout));
    else if (method === "ping" && opening.era === "handshake" && !opening.unanswered)
      call.answer(resultFor(call.json, {}));
    else if (method === "tools/call" && (!this.firstLaunch || this.firstLaunch.overdue)) {
      const tool = toolbox.find(call.json.get("params", "name"));
      if (!tool || !("run" in tool)) return false;
      void serveCall(tool, call, opening.era ?? "handshake");
    } else return call === opening.unanswered;
    return true;
  }

  private dispatch(passenger: Passenger): Promise<unknown> | undefined {
    const { backend } = this;
    const { survey, opening } = this.parts;
    if (backend && !survey.isFollowing(backend) && opening.era && !OPENING.has(passenger.method))
      survey.follow(backend);
    if (!(passenger instanceof Call)) this.dispatchNotification(passenger);
    else if (passenger.client.isGuest) this.dispatchForGuest(passenger);
    else if (passenger.method === "tools/call") return this.dispatchTool(passenger);
    else this.forward(passenger, passenger.json);
    return undefined;
  }

  /** A guest joins a conversation that is under way, so its opening is answered from what the server said before. */
  private dispatchForGuest(call: Call): void {
    const { opening, answers } = this.parts;
    const { method, json } = call;
    const greeting = this.backend?.greeting;
    const opens = eraOpenedBy(method);
    if (method === "subscriptions/listen") answers.failed(call, new Failure("A session cannot be listened to."));
    else if (opens && !this.backend) {
      // No server has heard this opening, and the mended one may want the other era's.
      if (opening.byGuest && !opening.advertised) opening.reset();
      this.forward(call, json);
    } else if (!opens || !opening.era || call === opening.unanswered) this.forward(call, json);
    else if (opens !== opening.era)
      call.answer(errorFor(json, METHOD_NOT_FOUND, `This session is in the ${opening.era} era`));
    else if (greeting)
      call.answer(
        resultFor(
          json,
          greetingResult(
            opens,
            this.backend?.bridgeEnvelope ? { ...greeting, protocolVersion: versionFor(opens, json) } : greeting,
          ),
        ),
      );
    else this.forward(call, json);
  }

  private dispatchNotification({ method, json }: Notification): void {
    const { backend } = this;
    if (!backend || backend.bridgeEnvelope || (method === "notifications/initialized" && backend.initialized)) return;
    if (method === "notifications/initialized") backend.initialized = true;
    backend.send(json);
  }

  private dispatchTool(call: Call): Promise<unknown> | undefined {
    const { toolbox, survey, opening } = this.parts;
    const name = call.json.get("params", "name");
    if (!toolbox.mayOwn(name)) return void this.forward(call, toolbox.unprefixed(call.json, name));
    // Only once, since a server may announce a change with every list.
    const wait = this.surveyedFor === call ? undefined : survey.refresh(["tools"]);
    this.surveyedFor = wait && call;
    if (wait) return wait;
    const tool = toolbox.find(name);
    if (!tool) this.forward(call, toolbox.unprefixed(call.json, name));
    else if ("run" in tool) void serveCall(tool, call, opening.era ?? "handshake");
    else this.passThrough(tool, call);
    return undefined;
  }

  private passThrough(passage: Passage, call: Call): void {
    const era = this.parts.opening.era ?? "handshake";
    try {
      if (this.failure) throw this.failure;
      const target = passage.target(readArguments(passage, call));
      if ("text" in target) answerTool(call, era, textResult(target.text));
      else {
        const inner = call.json.child("params", "arguments")?.source("arguments") ?? "{}";
        const name = JSON.stringify(target.name);
        this.forward(call, call.json.with(["params", "arguments"], inner).with(["params", "name"], name));
      }
    } catch (error) {
      answerTool(call, era, errorResult(Failure.from(error).report));
    }
  }

  private forward(call: Call, json: JsonText): void {
    const { backend, failure } = this;
    const { answers, subscriptions } = this.parts;
    if (!backend || (failure && (RUNS_CODE.has(call.method) || call.client.isGuest)))
      answers.failed(call, failure as Failure);
    else if (backend.bridgeEnvelope && ONLY_WITH_HANDSHAKE.has(call.method))
      answers.answered(call, resultFor(json, {}), backend);
    else if (call.method === "subscriptions/listen") subscriptions.listen(call, backend);
    else if (backend.link.wire.unsentBytes <= MAX_HELD_BYTES) backend.forward(call, json);
    else {
      const message = `The server has stopped reading, and held requests are at their limit of ${formatBytes(MAX_HELD_BYTES)}.`;
      answers.failed(call, new Failure(message, { remedy: `To start afresh, ${this.parts.toolbox.restartHint}.` }));
    }
  }
}
