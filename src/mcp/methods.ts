/** The protocol's lists and requests, by what they do. */

/** The capabilities whose lists can change. */
export const KINDS = ["tools", "prompts", "resources"] as const;
export type Kind = (typeof KINDS)[number];

/** The kind of list whose change a notification announces, if it does. */
export const kindChangedBy = (method: string): Kind | undefined =>
  KINDS.find((kind) => method === `notifications/${kind}/list_changed`);

/** Each list, by the key that holds it in a result. `identity` is the member that tells its items apart. */
export const LISTS = {
  tools: { method: "tools/list", kind: "tools", identity: "name", noun: "tool" },
  prompts: { method: "prompts/list", kind: "prompts", identity: "name", noun: "prompt" },
  resources: { method: "resources/list", kind: "resources", identity: "uri", noun: "resource" },
  resourceTemplates: {
    method: "resources/templates/list",
    kind: "resources",
    identity: "uriTemplate",
    noun: "resource template",
  },
} as const;
export type ListName = keyof typeof LISTS;
export const LIST_NAMES = Object.keys(LISTS) as ListName[];

const LIST_BY_METHOD = new Map<string, ListName>(LIST_NAMES.map((name) => [LISTS[name].method, name]));
export const listNamedBy = (method: string): ListName | undefined => LIST_BY_METHOD.get(method);

/** What a client may send before its handshake has ended. */
export const BEFORE_INITIALIZED = new Set(["initialize", "server/discover", "ping", "logging/setLevel"]);

/** The requests that run the project's own code, and so may report progress and log. */
export const RUNS_CODE = new Set(["tools/call", "resources/read", "prompts/get"]);

/**
 * What a request needs of the project's code. A `read` is one that clients repeat by themselves when told of a reload.
 * No save changes the answer to one of no kind. An unknown method counts as a `call`.
 */
export type RequestKind = "call" | "read" | undefined;

export function requestKindOf(method: string): RequestKind {
  if (listNamedBy(method) || method === "resources/read" || method === "completion/complete") return "read";
  return BEFORE_INITIALIZED.has(method) || /^(tasks\/|subscriptions\/|resources\/(un)?subscribe$)/.test(method)
    ? undefined
    : "call";
}

/** Starts this process's own progress tokens, so that a session can tell its terminals' from an editor's. */
export const PROGRESS_TOKEN_PREFIX = `reloaderoo-inspect-${Math.random().toString(36).slice(2, 8)}-`;
