import { isObject, type JsonObject } from "../base/record.ts";
import type { Era } from "../mcp/era.ts";
import { LIST_NAMES, LISTS, type ListName } from "../mcp/methods.ts";
import type { Catalog } from "./catalog.ts";
import { type Finding, finding, isError, type Problem, type Rule } from "./finding.ts";
import { type Naming, nameProblems } from "./lint-names.ts";
import { schemaProblems } from "./lint-schema.ts";
import { SCHEMA_KEYS } from "./schema-walk.ts";
import { ITEM_SHAPES, shapeProblems } from "./shapes.ts";

type ItemRules = (item: JsonObject, name: string) => Iterable<Problem>;

/** An item that has no name is called by its position in the list. */
export const findingsIn = (catalog: Catalog, list: ListName, rules: ItemRules): Finding[] =>
  catalog[list].flatMap((item, index) => {
    const identity = item[LISTS[list].identity];
    const name = typeof identity === "string" ? identity : `#${index + 1}`;
    return Array.from(rules(item, name), (problem) => finding(problem, { list, name }));
  });

function rulesFor(list: ListName, era: Era, naming: Naming): ItemRules {
  const { identity, noun } = LISTS[list];
  const duplicate = `Another ${noun} has the same ${identity}.`;
  const seen = new Set<string>();
  return function* (item, name) {
    yield* shapeProblems(ITEM_SHAPES[list], item, (fault) => `It ${fault}, so clients refuse the whole list.`);
    if (seen.has(name)) yield ["duplicate", `/${identity}`, duplicate, "Rename or remove one of them."];
    seen.add(name);
    if (list !== "tools") return;
    if (item.name === name) yield* nameProblems(name, naming);
    for (const key of SCHEMA_KEYS) if (isObject(item[key])) yield* schemaProblems(item[key], key, era);
    if (String(item.description ?? "").trim() === "")
      yield [
        "description",
        "/description",
        "It has no description.",
        "Tell the model what it does and when to use it.",
      ];
  };
}

/** Errors first. One fault in a schema can break several rules, and is reported under the first. */
export function dedupeFindings(findings: Finding[]): Finding[] {
  const seen = new Set<string>();
  return [...findings.filter(isError), ...findings.filter((each) => !isError(each))].filter((each) => {
    const { list, name, path, message } = each;
    const isInSchema = SCHEMA_KEYS.some((key) => path?.startsWith(`/${key}`));
    const place = JSON.stringify([list, name, path]);
    const key = isInSchema && isError(each) ? place : place + message;
    return !seen.has(place) && !seen.has(key) && seen.add(key);
  });
}

export const lintCatalog = (catalog: Catalog, era: Era, naming: Naming): Finding[] =>
  dedupeFindings(LIST_NAMES.flatMap((list) => findingsIn(catalog, list, rulesFor(list, era, naming))));

const TOOL_DROPPING_RULES: Rule[] = ["name-length", "name-characters", "root-combinator"];

/** Whether a client would silently drop a tool, or all of them. */
export const dropsTools = (each: Finding): boolean =>
  each.list === "tools" && (isError(each) || TOOL_DROPPING_RULES.includes(each.rule));
