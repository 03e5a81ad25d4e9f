import type { JsonObject } from "../base/record.ts";
import type { Era } from "../mcp/era.ts";
import { LIST_NAMES, LISTS, type ListName } from "../mcp/methods.ts";
import type { Catalog } from "./catalog.ts";
import { type Finding, finding, isError, type Rule } from "./finding.ts";
import { lintToolName, type Naming } from "./lint-names.ts";
import { lintSchema } from "./lint-schema.ts";
import { SCHEMA_KEYS } from "./schema-walk.ts";
import { ITEM_SHAPES, mismatches } from "./shapes.ts";

/** The item's name, or its position in the list if it has none. */
export function labelOf(list: ListName, item: JsonObject, index: number): string {
  const identity = item[LISTS[list].identity];
  return typeof identity === "string" ? identity : `#${index + 1}`;
}

function lintTool(tool: JsonObject, name: string, era: Era, naming: Naming): Finding[] {
  const findings = SCHEMA_KEYS.flatMap((key) => lintSchema(name, key, tool[key], era));
  if (String(tool.description ?? "").trim() === "") {
    const place = { list: "tools", name, path: "/description" } as const;
    findings.push(
      finding("description", place, "It has no description.", "Tell the model what it does and when to use it."),
    );
  }
  return tool.name === name ? [...lintToolName(name, naming), ...findings] : findings;
}

function lintList(list: ListName, items: JsonObject[], era: Era, naming: Naming): Finding[] {
  const { identity, noun } = LISTS[list];
  const seen = new Set<string>();
  return items.flatMap((item, index) => {
    const name = labelOf(list, item, index);
    const findings = mismatches(ITEM_SHAPES[list], item).map(({ path, problem, remedy }) =>
      finding("protocol", { list, name, path }, `It ${problem}, so clients refuse the whole list.`, remedy),
    );
    if (seen.has(name)) {
      const message = `Another ${noun} has the same ${identity}.`;
      findings.push(
        finding("duplicate", { list, name, path: `/${identity}` }, message, "Rename or remove one of them."),
      );
    }
    seen.add(name);
    return list === "tools" ? [...findings, ...lintTool(item, name, era, naming)] : findings;
  });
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
  dedupeFindings(LIST_NAMES.flatMap((list) => lintList(list, catalog[list], era, naming)));

const TOOL_DROPPING_RULES: Rule[] = ["name-length", "name-characters", "root-combinator"];

/** Whether a client would silently drop a tool, or all of them. */
export const dropsTools = (each: Finding): boolean =>
  each.list === "tools" && (isError(each) || TOOL_DROPPING_RULES.includes(each.rule));
