import { asArray } from "../base/record.ts";
import { sameJson } from "../catalog/canonical.ts";
import { stableItem } from "../catalog/stable.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { INVALID_PARAMS, isError } from "../jsonrpc/message.ts";
import type { Call } from "../mcp/client-link.ts";
import type { Survey } from "./survey.ts";
import type { Toolbox } from "./toolbox.ts";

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
  private hasReloaded = false;

  constructor(
    private readonly survey: Survey,
    private readonly toolbox: Toolbox,
  ) {}

  reloaded(): void {
    this.hasReloaded = true;
    this.working.clear();
  }

  answer(call: Call, response: JsonText): void {
    const name = this.hasReloaded ? call.json.get("params", "name") : undefined;
    if (name === undefined || this.working.has(name)) call.answer(response);
    else if (response.source("result", "isError") === "true" || response.get("error", "code") === INVALID_PARAMS) {
      const finish = () => {
        const note = this.noteOn(String(name));
        call.answer(note ? withNote(response, note) : response);
      };
      const wait = this.survey.refresh(["tools"]);
      if (wait) void wait.then(finish);
      else finish();
    } else {
      this.working.add(name);
      call.answer(response);
    }
  }

  private noteOn(shownName: string): string | undefined {
    const { toolbox, survey } = this;
    const [first, now] = [toolbox.firstListed, survey.catalog.tools].map((tools) =>
      tools?.find(({ name }) => name === toolbox.serverName(shownName)),
    );
    if (!first || !now || sameJson(stableItem(first).inputSchema, stableItem(now).inputSchema)) return undefined;
    const { passageName } = toolbox;
    const way = passageName
      ? `If your tool list has the old one, call ${passageName} with {"name":${JSON.stringify(shownName)},"arguments":{…}}.`
      : "If your tool list has the old one, reconnect.";
    return `The input schema of ${shownName} has changed since the tools were first listed. It is now:\n${stringifyExact(now.inputSchema)}\n${way}`;
  }
}
