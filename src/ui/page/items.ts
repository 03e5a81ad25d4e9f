/** The catalogue's items, each with what is known of it. */
import { computed } from "@preact/signals";
import type { JsonObject } from "../../base/record.ts";
import type { Finding } from "../../catalog/finding.ts";
import { LISTS, type ListName } from "../../mcp/methods.ts";
import type { CatalogReport } from "../messages.ts";
import { report } from "./store.ts";

export const CALLS: Record<ListName, string> = {
  tools: "tools/call",
  resources: "resources/read",
  resourceTemplates: "resources/read",
  prompts: "prompts/get",
};

export interface Item {
  key: string;
  list: ListName;
  name: string;
  /** Missing if the last reload has removed it. */
  definition?: JsonObject;
  change?: NonNullable<CatalogReport["changes"]>[number];
  findings: Finding[];
  tokens?: number;
}

export const keyOf = ({ list, name }: { list?: string; name?: string }): string => `${list} ${name}`;

export const items = computed(() => {
  const found = new Map<string, Item>();
  if (!report.value) return found;
  const { catalog, changes = [], findings, cost } = report.value;
  const add = (list: ListName, name: string, more: Partial<Item>) => {
    const key = keyOf({ list, name });
    found.set(key, { key, list, name, findings: [], ...found.get(key), ...more });
  };
  for (const list of Object.keys(CALLS) as ListName[]) {
    for (const definition of catalog[list]) add(list, String(definition[LISTS[list].identity]), { definition });
    for (const change of changes) if (change.list === list) add(list, change.name, { change });
  }
  for (const { name, estimatedTokens } of cost?.tools ?? []) add("tools", name, { tokens: estimatedTokens });
  for (const finding of findings) found.get(keyOf(finding))?.findings.push(finding);
  return found;
});
