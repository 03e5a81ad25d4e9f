import { asArray, isObject, type JsonObject } from "../base/record.ts";
import type { ServerDescription } from "../mcp/description.ts";
import { LIST_NAMES, LISTS, type ListName } from "../mcp/methods.ts";
import { listAll, type Requester } from "../mcp/requests.ts";

/** What a server offers, as data. */
export type Catalog = Record<ListName, JsonObject[]>;

export const perList = <Value>(valueFor: (list: ListName) => Value) =>
  Object.fromEntries(LIST_NAMES.map((list) => [list, valueFor(list)])) as Record<ListName, Value>;

export const emptyCatalog = (): Catalog => perList(() => []);

export const itemsOf = (result: JsonObject, list: ListName): JsonObject[] => asArray(result[list]).filter(isObject);

export const identityOf = (list: ListName, item: JsonObject): string => String(item[LISTS[list].identity]);

export const indexOf = (list: ListName, items: JsonObject[]): Map<string, JsonObject> =>
  new Map(items.map((item) => [identityOf(list, item), item]));

/** Whether to ask for `list`. While the capabilities are unknown, every list is asked for. */
export const offers = (serverDescription: ServerDescription | undefined, list: ListName): boolean =>
  !serverDescription || Boolean(serverDescription.capabilities[LISTS[list].kind]);

export const fetchList = async (request: Requester, list: ListName): Promise<JsonObject[]> =>
  itemsOf(await listAll(request, list), list);
