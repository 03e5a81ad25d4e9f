import { asArray, type JsonObject } from "../../base/record.ts";
import { stableItem } from "../../catalog/stable.ts";
import { sameJson } from "../../jsonrpc/equality.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { INVALID_PARAMS, isError } from "../../jsonrpc/message.ts";
import type { Call } from "../../mcp/client-link.ts";
import type { CatalogCache } from "../upstream/catalog-cache.ts";
import type { ToolView } from "./tool-view.ts";

function withNote(response: JsonText, note: string): JsonText {
  if (isError(response))
    return response.with(["error", "message"], JSON.stringify(`${response.get("error", "message")}\n\n${note}`));
  const content = [...asArray(response.getExact("result", "content")), { type: "text", text: note }];
  return response.with(["result", "content"], stringifyExact(content));
}

/** Some clients keep a tool's first schema for good, so a failed call of a changed tool also gives the new one. */
export class SchemaNotes {
  /** Tools that have been called successfully since the last reload. Their callers know the schema. */
  private readonly working = new Set<unknown>();
  private generation: number | undefined;

  constructor(
    private readonly catalog: CatalogCache,
    private readonly tools: ToolView,
  ) {}

  answer(call: Call, response: JsonText): void {
    const { toolName: name, generation = 0 } = call;
    if (generation !== this.generation) this.working.clear();
    this.generation = generation;
    const first = name === undefined || this.working.has(name) ? undefined : this.tools.firstSent(name);
    if (name === undefined || !first || first.generation >= generation) call.answer(response);
    else if (response.source("result", "isError") === "true" || response.get("error", "code") === INVALID_PARAMS) {
      this.catalog.whenCurrent(["tools"], () => {
        const note = this.noteOn(name, first.tool);
        call.answer(note ? withNote(response, note) : response);
      });
    } else {
      this.working.add(name);
      call.answer(response);
    }
  }

  private noteOn(shownName: string, first: JsonObject): string | undefined {
    const { forwardingTool } = this.tools;
    const now = this.catalog.current.tools.find(({ name }) => name === first.name);
    if (!now || sameJson(stableItem(first).inputSchema, stableItem(now).inputSchema)) return undefined;
    const way = forwardingTool
      ? `If your tool list has the old one, call ${forwardingTool} with {"name":${JSON.stringify(shownName)},"arguments":{…}}.`
      : "If your tool list has the old one, reconnect.";
    return `The input schema of ${shownName} has changed since the tools were first listed. It is now:\n${stringifyExact(now.inputSchema)}\n${way}`;
  }
}
