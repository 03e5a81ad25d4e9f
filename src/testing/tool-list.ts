import type { JsonObject } from "../base/record.ts";
import { fetchList, indexOf, offers } from "../catalog/catalog.ts";
import { type ToolFinder, unknownTool } from "../inspect/call-tool.ts";
import type { InspectedServer } from "../inspect/operations.ts";

/** One server's tools. They are listed again only after it has announced a change, or for a name that was not there. */
export class ToolList {
  /** Every name that any list has had. */
  readonly names = new Set<string>();
  private tools: Map<string, JsonObject> | undefined;

  readonly forget = (): void => {
    this.tools = undefined;
  };

  async load({ request, serverDescription }: InspectedServer): Promise<Map<string, JsonObject>> {
    const tools = indexOf("tools", offers(serverDescription, "tools") ? await fetchList(request, "tools") : []);
    for (const name of tools.keys()) this.names.add(name);
    this.tools = tools;
    return tools;
  }

  readonly find: ToolFinder = async (server, name) => {
    const tools = this.tools?.has(name) ? this.tools : await this.load(server);
    return tools.get(name) ?? unknownTool(name, [...tools.keys()]);
  };
}
