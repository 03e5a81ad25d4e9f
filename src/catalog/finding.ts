import { shorten } from "../base/text.ts";
import { LISTS, type ListName } from "../mcp/methods.ts";

/** An error breaks the protocol or most clients. A warning is about some clients, whose rules change. */
const SEVERITIES = {
  start: "error",
  listing: "error",
  "stdout-noise": "error",
  protocol: "error",
  duplicate: "error",
  "root-type": "error",
  "invalid-schema": "error",
  "header-mark": "error",
  "ui-resource": "error",
  "token-budget": "error",
  snapshot: "error",
  "name-length": "warning",
  "name-characters": "warning",
  "root-combinator": "warning",
  "array-items": "warning",
  "property-key": "warning",
  reference: "warning",
  pattern: "warning",
  dialect: "warning",
  description: "warning",
  empty: "warning",
  "slow-start": "warning",
  "ignores-stdin": "warning",
} as const;
export type Rule = keyof typeof SEVERITIES;

/** With no list and no path, a finding is about the whole server. */
export interface Finding {
  severity: "error" | "warning";
  rule: Rule;
  list?: ListName;
  name?: string;
  /** A JSON Pointer into the item, or into the result that the message names. */
  path?: string;
  message: string;
  remedy: string;
  /** What the server printed. */
  evidence?: string;
}

/** What a rule finds at a path. Its caller knows in which item. */
export type Problem = [rule: Rule, path: string | undefined, message: string, remedy: string];

export function finding(
  [rule, path, message, remedy]: Problem,
  { list, name, evidence }: Partial<Finding> = {},
): Finding {
  return { severity: SEVERITIES[rule], rule, list, name, path, message, remedy, evidence };
}

export const isError = ({ severity }: Finding): boolean => severity === "error";

export function describeFinding({ severity, rule, list, name, path, message, evidence, remedy }: Finding): string {
  const item = list && `${LISTS[list].noun} ${shorten(name ?? "", 200)}`;
  const place = [item, path && `at ${shorten(path, 400)}`].filter(Boolean).join(" ");
  const lines = [`${severity} [${rule}] ${place && `${place}: `}${message}`, evidence, `Fix: ${remedy}`];
  return lines.filter(Boolean).join("\n").replaceAll("\n", "\n  ");
}
