import { asObject, type JsonObject } from "../../base/record.ts";
import { type Catalog, itemsOf, offers } from "../../catalog/catalog.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, METHOD_NOT_FOUND } from "../../jsonrpc/message.ts";
import type { ClientHandshake } from "../../mcp/client-handshake.ts";
import type { Call } from "../../mcp/client-link.ts";
import type { ServerDescription } from "../../mcp/description.ts";
import { LISTS, type ListName } from "../../mcp/methods.ts";
import type { CatalogCache } from "../upstream/catalog-cache.ts";
import type { ToolView } from "./tool-view.ts";

export const asksForFirstPage = (call: Call): boolean => (call.json.get("params", "cursor") ?? null) === null;

/** Answers an editor's list requests: with the server's page and our tools, or from the cache. */
export class ListView {
  constructor(
    private readonly catalog: CatalogCache,
    private readonly tools: ToolView,
    private readonly handshake: ClientHandshake,
  ) {}

  /** `earlierRun` counts until a server of this run has been asked. */
  answerFromCache(call: Call, list: ListName, earlierRun: Catalog | undefined): void {
    if (earlierRun) this.catalog.assume(earlierRun);
    this.answer(call, list, this.catalog.current[list]);
  }

  relay(call: Call, list: ListName, response: JsonText, server: ServerDescription | undefined): void {
    const { catalog, tools } = this;
    if (isError(response)) {
      const promised = list === "tools" || this.handshake.advertised?.capabilities[LISTS[list].kind];
      const unknownMethod = response.get("error", "code") === METHOD_NOT_FOUND;
      const lacking = !offers(server, list) || (unknownMethod && list === "tools");
      if (promised && lacking && asksForFirstPage(call)) this.answer(call, list, []);
      else call.answer(response);
    } else if (list !== "tools") call.answer(response);
    else if (!asksForFirstPage(call)) call.answer(tools.present(response, false));
    else {
      const isWhole = typeof response.get("result", "nextCursor") !== "string";
      if (isWhole) catalog.saw(list, itemsOf(asObject(response.getExact("result")), list));
      // Our tools' names depend on the server's later pages too.
      catalog.whenCurrent(isWhole ? [] : [list], () => {
        this.noteListed(list, catalog.current.tools);
        call.answer(tools.present(response, true));
      });
    }
  }

  /** A list that a client fetches after a reload may never reach its model, so that one does not count as known. */
  private noteListed(list: ListName, items: JsonObject[]): void {
    if (!this.catalog.original) this.tools.known.listed(list, items);
  }

  private answer(call: Call, list: ListName, items: JsonObject[]): void {
    this.noteListed(list, items);
    const response = this.handshake.result(call, { [list]: items });
    call.answer(list === "tools" ? this.tools.present(response, true) : response);
  }
}
