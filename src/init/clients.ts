import { stringify } from "smol-toml";
import type { JsonObject } from "../base/record.ts";
import { CLIENT_NAMES, type Client, handshakeTimeoutMs } from "../config/clients.ts";
import { shellLine } from "./shell-line.ts";

export interface Server {
  name: string;
  /** The words that run reloaderoo. */
  self: string[];
  dir: string;
  /** The PATH on which the project's toolchain is found. */
  path: string | undefined;
}

export interface PrintedEntry {
  /** What to do with the text. */
  instruction: string;
  text: string;
}

export const TIMEOUT_FLAG = "--handshake-timeout";

/** Clients allow only these characters in a server's name. */
export const serverName = (name: string): string =>
  name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+|-+$/g, "") || "server";

const wordsFor = (client: Client, { self, dir }: Server) => [
  ...[...self, "dev", dir],
  ...[TIMEOUT_FLAG, String(handshakeTimeoutMs(client))],
];

/** The server as `client` wants it written. `flags` are the user's own, for `dev`. */
export function entryFor(client: Client, server: Server, flags: string[] = []): JsonObject {
  const words = [...wordsFor(client, server), ...flags];
  return {
    ...(client.commandList ? { command: words } : { command: words[0], args: words.slice(1) }),
    ...client.settings,
    ...(client.needsPath && server.path && { env: { PATH: server.path } }),
  };
}

export function printedEntry(client: Client, server: Server, file: string): PrintedEntry {
  if (client.addCommand) {
    const text = shellLine([...client.addCommand, server.name, "--", ...wordsFor(client, server)]);
    return { instruction: "Run this:", text };
  }
  const content = { [client.key]: { [server.name]: entryFor(client, server) } };
  return {
    instruction: `Add this to ${file}, or let --write do it:`,
    text: file.endsWith(".toml") ? stringify(content).trim() : JSON.stringify(content, null, 2),
  };
}

/** The form that most clients take. Nothing is known of this one's limit, so the default stands. */
export function commonEntry({ name, self, dir }: Server): PrintedEntry {
  const [command, ...args] = [...self, "dev", dir];
  return {
    instruction: `Add this to your client's MCP settings (--client gives the form for ${CLIENT_NAMES.join(", ")}):`,
    text: JSON.stringify({ mcpServers: { [name]: { command, args } } }, null, 2),
  };
}
