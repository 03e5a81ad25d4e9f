/** What has been typed for each item. It outlasts reloads of the server and of the tab. */
import { type Signal, signal } from "@preact/signals";
import { attempt } from "../../base/attempt.ts";
import { asArray, asObject, type JsonObject } from "../../base/record.ts";
import type { Draft } from "./fields.ts";
import type { Item } from "./items.ts";

const drafts = new Map<string, Signal<Draft>>();

export function draftFor({ key, list, name }: Pick<Item, "key" | "list" | "name">): Signal<Draft> {
  const known = drafts.get(key);
  if (known) return known;
  const blank: Draft = { texts: list.startsWith("resource") ? [["uri", name]] : [] };
  const draft = signal<Draft>(JSON.parse(sessionStorage.getItem(key) ?? "null") ?? blank);
  // One that is too large to store lasts until the tab is reloaded.
  draft.subscribe((value) => attempt(() => sessionStorage.setItem(key, JSON.stringify(value))));
  drafts.set(key, draft);
  return draft;
}

/** What an item's form asks for. */
export function schemaOf({ list, definition = {} }: Pick<Item, "list" | "definition">): JsonObject {
  if (list === "tools") return asObject(definition.inputSchema);
  const uri = { name: "uri", required: true, description: list === "resources" ? "" : "Replace each {variable}." };
  const all = list === "prompts" ? asArray(definition.arguments).map(asObject) : [uri];
  return {
    properties: Object.fromEntries(all.map(({ name, description }) => [name, { type: "string", description }])),
    required: all.filter(({ required }) => required).map(({ name }) => name),
  };
}
