import type { Problem } from "./finding.ts";

/** What goes before a tool's own name by the time that a model sees it. */
export interface Naming {
  /** The server's name in the client's configuration, if it is known. */
  server?: string | undefined;
  /** The proxy's prefix, with its separator. */
  prefix: string;
}

/** Each client's limit on a full tool name, as reported by its users. */
const CLIENTS = [
  { client: "Claude Code", limit: 64, prefix: (server: string) => `mcp__${server}__` },
  { client: "Codex", limit: 64, prefix: (server: string) => `mcp__${server}__` },
  { client: "Gemini CLI", limit: 63, prefix: (server: string) => `mcp_${server}_` },
  { client: "Cursor", limit: 60, prefix: (server: string) => server },
  { client: "VS Code", limit: 64, prefix: (server: string) => `mcp_${server}_` },
  { client: "Claude Desktop", limit: 64, prefix: () => "" },
];

export function* nameProblems(name: string, { server, prefix }: Naming): Generator<Problem> {
  // With no server name to go by, only what is too long under any name is reported.
  const exceeded = CLIENTS.map((each) => ({ ...each, full: each.prefix(server ?? "x") + prefix + name }))
    .filter(({ full, limit }) => full.length > limit)
    .sort((a, b) => b.full.length - b.limit - (a.full.length - a.limit));
  const [worst] = exceeded;
  if (worst) {
    const clients = exceeded.map(({ client, limit }) => `${client} (${limit})`).join(", ");
    const assumed = server === undefined ? ", even with a one-letter server name" : "";
    const parts = ["the tool's name", prefix && "the proxy's prefix", server && "the server's name"].filter(Boolean);
    const message = `The full name ${worst.full} has ${worst.full.length} characters${assumed}. It is over the limit of ${clients}.`;
    const remedy = `Shorten ${parts.join(" or ")} by ${server === undefined ? "at least " : ""}${worst.full.length - worst.limit}.`;
    yield ["name-length", "/name", message, remedy];
  }
  if (/^[\w-]+$/.test(name)) return;
  const invalid = [...new Set(name.match(/[^\w-]/gu))].map((character) => JSON.stringify(character)).join(", ");
  const message = `The name ${invalid ? `contains ${invalid}` : "is empty"}, so some model APIs refuse the whole request.`;
  yield ["name-characters", "/name", message, "Use only ASCII letters, digits, _ and -."];
}
