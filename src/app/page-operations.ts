/** What a page's requests do inside a session's process. Each is an operation of the command line. */
import { resolve, sep } from "node:path";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { writingTo } from "../base/streams.ts";
import { deferred, LONGEST_TIMER_MS, unlessAborted } from "../base/time.ts";
import { prefixOf } from "../config/plan.ts";
import { callTool } from "../inspect/call-tool.ts";
import type { Inspector } from "../inspect/inspector.ts";
import { getPrompt, type Operation, readResource } from "../inspect/operations.ts";
import { requireWhole } from "../journal/entry.ts";
import { parseExact, stringifyExact } from "../jsonrpc/exact.ts";
import { callNumbered } from "../sessions/calls.ts";
import { restartSession, sessionTarget } from "../sessions/connection.ts";
import { answerTo } from "../sessions/replay.ts";
import type { Session } from "../sessions/session.ts";
import { commandFor, withSecrets } from "../ui/calls.ts";
import type { Listing } from "../ui/catalog-report.ts";
import { Feed } from "../ui/feed.ts";
import type { Event, Input, NewCall, Output } from "../ui/messages.ts";
import { type Caller, type InspectorChoice, inspectorFor, inspectorOptionsFor } from "./inspector.ts";
import { replayInSession, saveFromSession, saveWarnings } from "./session-calls.ts";

const APPS = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };

const feeds = new WeakMap<Session, Feed>();
const questions = new Map<number, (reply: string) => void>();
let questionsAsked = 0;

function operationFor({ method, name, arguments: args }: NewCall): Operation {
  if (method === "tools/call") return callTool(name, args);
  return method === "prompts/get" ? getPrompt(name, args) : readResource(name);
}

class PageRequest {
  private readonly feed: Feed;
  private readonly choice: InspectorChoice;
  /** The names of its connections to the proxy. */
  private readonly clients: string[] = [];

  constructor(
    private readonly session: Session,
    choice: InspectorChoice,
    private readonly send: (event: Event) => void,
  ) {
    this.feed = feeds.get(session) ?? new Feed(session);
    feeds.set(session, this.feed);
    const stderr = writingTo((chunk) => send({ note: String(chunk) }));
    this.choice = { ...choice, host: Object.create(choice.host, { stderr: { value: stderr } }) };
  }

  async changes({ cursor, waits }: Input<"changes">) {
    let changes: Output<"changes"> | undefined;
    await this.session.follow(this.choice.host.signal, async (signal) => {
      changes = await this.feed.changesSince(cursor, waits, signal);
    });
    return changes;
  }

  async catalog(): Promise<Listing> {
    const { session, choice, feed } = this;
    const { Examiner } = await import("../check/examine.ts");
    const examiner = new Examiner({
      ...inspectorOptionsFor(choice, session.app.plan),
      capabilities: "all",
      moreCapabilities: { ...APPS, ...choice.options.capabilities },
      // The server has started already, or waits for a build.
      slowStartMs: Number.POSITIVE_INFINITY,
      signal: choice.host.signal,
    });
    feed.listings++;
    const target = sessionTarget(session, { kind: "check" });
    const examination = await examiner.run(async () => target).finally(() => feed.listings--);
    const { proxy, plan } = session.app;
    const { current, beforeReload: before } = proxy.lists;
    const prefix = prefixOf(plan.options);
    // The page shows why there is no server, and its last lists are still of use.
    return {
      examination: examination.server ? examination : { ...examination, catalog: current, findings: [] },
      before,
      prefix,
    };
  }

  call({ number }: Input<"call">): Output<"call"> {
    const { journal } = this.session.app;
    const entry = journal.mask.hideIn(callNumbered(journal, number));
    return { entry, raw: journal.messagesOf(number), command: commandFor(entry, this.session.options.name) };
  }

  async run({ editOf, ...call }: Input<"run">): Promise<Output<"run">> {
    const { journal } = this.session.app;
    if (editOf !== undefined) {
      const { name, arguments: args } = journal.call(editOf) ?? {};
      Object.assign(
        call,
        withSecrets({ name: call.name, arguments: call.arguments }, { name, arguments: args }, journal.mask),
      );
    }
    const made = await this.using(this.caller, (inspector) => answerTo(operationFor(call), inspector, this.signal));
    return { ...made, number: journal.latestOf(this.clients, call.method) };
  }

  async replay({ number }: Input<"replay">): Promise<Output<"replay">> {
    const { session, choice } = this;
    const { journal } = session.app;
    const entry = requireWhole(callNumbered(journal, number), "replayed");
    const made = await replayInSession(
      session,
      entry,
      this.withoutTimeLimit.given,
      choice.host,
      this.signal,
      this.caller,
    );
    return { ...made, number: journal.latestOf(this.clients, entry.method) };
  }

  answer({ id, reply }: Input<"answer">): null {
    questions.get(id)?.(reply);
    return null;
  }

  async save({ number, file }: Input<"save">): Promise<Output<"save">> {
    const { session, choice } = this;
    const path = resolve(session.options.dir, file);
    if (!path.endsWith(".mcp.yaml") || !path.startsWith(resolve(session.options.dir) + sep))
      throw new Failure("A test file must lie in the project, and its name must end in .mcp.yaml.");
    const entries = [callNumbered(session.app.journal, number)];
    return { warnings: saveWarnings(entries, await saveFromSession(session, path, entries, choice.host)) };
  }

  view({ uri }: Input<"view">): Promise<JsonObject> {
    return this.using({ kind: "check", capabilities: APPS }, (inspector) =>
      inspector.run(readResource(uri), this.signal),
    );
  }

  restart(): Promise<string> {
    return restartSession(this.session, false, this.signal);
  }

  private get signal(): AbortSignal {
    return this.choice.host.signal;
  }

  /** A person may take any time over a question, and can cancel the call. */
  private get withoutTimeLimit(): InspectorChoice {
    return { ...this.choice, given: { timeout: LONGEST_TIMER_MS, ...this.choice.given } };
  }

  private get caller(): Caller {
    const ask = (method: string, params: JsonObject) => {
      const [id, reply] = [++questionsAsked, deferred<string>()];
      questions.set(id, reply.resolve);
      this.send({ question: { id, method, params } });
      return unlessAborted(reply.promise, this.signal).finally(() => questions.delete(id));
    };
    return { kind: "page", capabilities: APPS, ask, onConnect: (name) => this.clients.push(name) };
  }

  private async using<Result>(caller: Caller, work: (inspector: Inspector) => Promise<Result>): Promise<Result> {
    const inspector = await inspectorFor(this.withoutTimeLimit, this.session, caller);
    return work(inspector).finally(() => inspector.close());
  }
}

const NAMES = ["changes", "catalog", "call", "run", "replay", "answer", "save", "view", "restart"] as const;

/** `request` is the operation's name, and on the next line its input. */
export async function answerPage(session: Session, choice: InspectorChoice, request: string): Promise<void> {
  const send = (event: Event) => void choice.host.stdout.write(`${stringifyExact(event)}\n`);
  const [word, input = "{}"] = request.split("\n");
  const name = NAMES.find((each) => each === word);
  try {
    if (!name) throw new Failure(`Unknown operation '${word}'`);
    const done = await new PageRequest(session, choice, send)[name](parseExact(input) as never);
    if (done !== undefined) send({ done });
  } catch (error) {
    send({ error: session.app.journal.mask.hide(Failure.from(error).report) });
  }
}
