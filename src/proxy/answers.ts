import type { Failure } from "../base/failure.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { type Catalog, itemsOf, offers } from "../catalog/catalog.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, INTERNAL_ERROR, isError, METHOD_NOT_FOUND, resultFor } from "../jsonrpc/message.ts";
import type { Call } from "../mcp/client-link.ts";
import { eraOpenedBy, isCacheable, LISTS, type ListName, listNamedBy, shapeResult } from "../mcp/era.ts";
import { errorResult } from "../mcp/own-tool.ts";
import type { Backend, Outcomes } from "./backend.ts";
import type { KnownLists } from "./known-lists.ts";
import type { Opening } from "./opening.ts";
import type { SchemaNotes } from "./schema-notes.ts";
import type { Subscriptions } from "./subscriptions.ts";
import type { Survey } from "./survey.ts";
import type { Toolbox } from "./toolbox.ts";

const asksForFirstPage = (call: Call) => (call.json.get("params", "cursor") ?? null) === null;

/** A client that cached a result would keep old code's answer after a reload. */
const uncached = (response: JsonText) =>
  Number(response.source("result", "ttlMs")) > 0 ? response.with(["result", "ttlMs"], "0") : response;

/** Gives each call its answer: the server's, with the few edits that we make, or ours in the server's place. */
export class Answers implements Outcomes {
  constructor(
    private readonly opening: Opening,
    private readonly subscriptions: Subscriptions,
    private readonly survey: Survey,
    private readonly toolbox: Toolbox,
    private readonly known: KnownLists,
    private readonly schemaNotes: SchemaNotes,
  ) {}

  readonly answered = (call: Call, response: JsonText, backend: Backend): void => {
    const { method } = call;
    if (method === "tools/call" || (call.client.isGuest && listNamedBy(method))) {
      if (call.client.isGuest) call.answer(response);
      else this.schemaNotes.answer(call, response);
      return;
    }
    const fresh = isCacheable(method) ? uncached(response) : response;
    const list = listNamedBy(method);
    if (list) this.relayList(call, list, fresh, backend);
    else if (call.client.isGuest && !this.opening.byGuest) call.answer(response);
    else if (eraOpenedBy(method)) call.answer(this.opening.relay(call, fresh, backend));
    else {
      if (!isError(response)) this.subscriptions.remember(call);
      call.answer(fresh);
    }
  };

  /** Answers without a server: lists as they last were, settings accepted for later, the rest with the reason. */
  readonly failed = (call: Call, failure: Failure): void => {
    const { method, json } = call;
    const list = listNamedBy(method);
    if (call.settled) return;
    if (call.client.isGuest) this.refuse(call, failure);
    else if (list && asksForFirstPage(call)) this.answerList(call, list, this.lastLists()[list]);
    else if (eraOpenedBy(method)) call.answer(this.opening.answerAlone(call, failure, this.toolbox.passageName));
    else if (method === "subscriptions/listen") {
      this.opening.speakForServer();
      this.subscriptions.listen(call, undefined);
    } else if (this.opening.era !== "stateless" && (method === "ping" || this.subscriptions.remember(call))) {
      call.answer(this.result(call, {}));
    } else if (method === "tools/call" && !json.has("params", "task")) {
      call.answer(this.result(call, errorResult(failure.report)));
    } else this.refuse(call, failure);
  };

  /** Fails a call that must not look as if it had worked. */
  private readonly refuse = (call: Call, failure: Failure): void => {
    call.answer(errorFor(call.json, INTERNAL_ERROR, failure.report));
  };

  private result(call: Call, result: object): JsonText {
    return resultFor(call.json, shapeResult(this.opening.era ?? "handshake", call.method, result));
  }

  private lastLists(): Catalog {
    const { lastStart } = this.opening;
    if (lastStart) this.survey.assume(lastStart.catalog);
    return this.survey.catalog;
  }

  private answerList(call: Call, list: ListName, items: JsonObject[]): void {
    this.known.listed(list, items);
    const response = this.result(call, { [list]: items });
    call.answer(list === "tools" ? this.toolbox.present(response, true) : response);
  }

  private relayList(call: Call, list: ListName, response: JsonText, backend: Backend): void {
    if (isError(response)) {
      const promised = list === "tools" || this.opening.advertises(LISTS[list].kind);
      const unknownMethod = response.get("error", "code") === METHOD_NOT_FOUND;
      const lacking = !offers(backend.greeting, list) || (unknownMethod && list === "tools");
      if (promised && lacking && asksForFirstPage(call)) this.answerList(call, list, []);
      else call.answer(response);
    } else if (list !== "tools") call.answer(response);
    else if (!asksForFirstPage(call)) call.answer(this.toolbox.present(response, false));
    else {
      const isWhole = typeof response.get("result", "nextCursor") !== "string";
      if (isWhole) this.survey.saw(list, itemsOf(asObject(response.getExact("result")), list));
      // Our tools' names depend on the server's later pages too.
      const finish = () => {
        this.known.listed(list, this.survey.catalog.tools);
        call.answer(this.toolbox.present(response, true));
      };
      const wait = this.survey.refresh(isWhole ? [] : [list]);
      if (wait) void wait.then(finish);
      else finish();
    }
  }
}
