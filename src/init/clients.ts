import { stringify } from "smol-toml";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { shellLine } from "../base/shell-line.ts";
import { type Client, COMMON_REMOTE, handshakeTimeoutMs, type Remote } from "../config/clients.ts";
import { namedStrings } from "./files.ts";
import type { Endpoint } from "./listen.ts";

export interface ServerEntry {
  name: string;
  /** The command that runs reloaderoo. */
  self: string[];
  dir: string;
  /** The PATH on which the project's toolchain is found. */
  path: string | undefined;
  /** Where reloaderoo listens, if the client is not to start it. */
  endpoint: Endpoint | undefined;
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

const urlEntry = ({ urlKey = "url", settings, token }: Remote, { url, needsToken }: Endpoint): JsonObject => ({
  [urlKey]: url,
  ...settings,
  ...(needsToken && token),
});

function remoteOf({ title, remote }: Client, { needsToken }: Endpoint): Remote {
  if (!remote) {
    throw new Failure(`${title} takes no URL in its file: it starts each server itself.`, {
      remedy: "For this client, leave out --listen, and remove listen under [proxy] in reloaderoo.toml.",
    });
  }
  if (needsToken && !remote.token) {
    throw new Failure(`${title} cannot take a token from a variable, and init never writes a token's value.`, {
      remedy: "Listen on loopback with no token, or add the URL and an Authorization header to its file yourself.",
    });
  }
  return remote;
}

/** The server as `client` wants it written. `flags` are the user's own, for `dev`. */
export function entryFor(client: Client, server: ServerEntry, flags: string[] = []): JsonObject {
  if (server.endpoint) return urlEntry(remoteOf(client, server.endpoint), server.endpoint);
  const words = [...commandFor(client, server), ...flags];
  return {
    ...(client.commandList ? { command: words } : { command: words[0], args: words.slice(1) }),
    ...client.settings,
    ...(client.needsPath && server.path && { env: { PATH: server.path } }),
  };
}

function addArguments(client: Client, server: ServerEntry): string[] {
  if (!server.endpoint) return ["--", ...commandFor(client, server)];
  const headers = Object.entries(namedStrings(entryFor(client, server), "headers"));
  return [server.endpoint.url, "--transport", "http", ...headers.flatMap((header) => ["--header", header.join(": ")])];
}

/** The entry as `client` takes it: a command to run, or the text for its `file`. */
export function printedEntry(client: Client, server: ServerEntry, file: string): string {
  if (client.addCommand) return shellLine([...client.addCommand, server.name, ...addArguments(client, server)]);
  const content = { [client.key]: { [server.name]: entryFor(client, server) } };
  return file.endsWith(".toml") ? stringify(content).trim() : JSON.stringify(content, null, 2);
}

/** The form that most clients take. The client's timeout is unknown, so ours keeps its default. */
export function commonEntry({ name, self, dir, endpoint }: ServerEntry): string {
  const [command, ...args] = [...self, "dev", dir];
  const entry = endpoint ? urlEntry(COMMON_REMOTE, endpoint) : { command, args };
  return JSON.stringify({ mcpServers: { [name]: entry } }, null, 2);
}
