import { stringify } from "smol-toml";
import type { JsonObject } from "../base/record.ts";
import { shellLine } from "../base/shell-line.ts";
import { type Client, handshakeTimeoutMs } from "../config/clients.ts";

export interface ServerEntry {
  name: string;
  /** The command that runs reloaderoo. */
  self: string[];
  dir: string;
  /** The PATH on which the project's toolchain is found. */
  path: string | undefined;
}

export const TIMEOUT_FLAG = "--handshake-timeout";

/** Clients allow only these characters in a server's name. */
export const serverName = (name: string): string =>
  name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+|-+$/g, "") || "server";

const commandFor = (client: Client, { self, dir }: ServerEntry) => [
  ...[...self, "dev", dir],
  ...[TIMEOUT_FLAG, String(handshakeTimeoutMs(client))],
];

/** The server as `client` wants it written. `flags` are the user's own, for `dev`. */
export function entryFor(client: Client, server: ServerEntry, flags: string[] = []): JsonObject {
  const words = [...commandFor(client, server), ...flags];
  return {
    ...(client.commandList ? { command: words } : { command: words[0], args: words.slice(1) }),
    ...client.settings,
    ...(client.needsPath && server.path && { env: { PATH: server.path } }),
  };
}

/** The entry as `client` takes it: a command to run, or the text for its `file`. */
export function printedEntry(client: Client, server: ServerEntry, file: string): string {
  if (client.addCommand) return shellLine([...client.addCommand, server.name, "--", ...commandFor(client, server)]);
  const content = { [client.key]: { [server.name]: entryFor(client, server) } };
  return file.endsWith(".toml") ? stringify(content).trim() : JSON.stringify(content, null, 2);
}

/** The form that most clients take. The client's timeout is unknown, so ours keeps its default. */
export function commonEntry({ name, self, dir }: ServerEntry): string {
  const [command, ...args] = [...self, "dev", dir];
  return JSON.stringify({ mcpServers: { [name]: { command, args } } }, null, 2);
}
