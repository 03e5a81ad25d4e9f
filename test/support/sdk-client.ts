import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";
import { COMMAND, environment } from "./command.ts";

export const viaProxy = (command, flags = []) => [...COMMAND, ...flags, "--", ...command];

async function connect(client, Transport, [command, ...args], where, prepare) {
  client.errors = [];
  client.onerror = (error) => client.errors.push(error);
  prepare?.(client);
  onTestFinished(() => client.close());
  await client.connect(new Transport({ command, args, cwd: where?.dir, env: environment(where), stderr: "ignore" }));
  return client;
}

/** The official 1.x client, which speaks the handshake era. */
export const sdkClient = (command, where = undefined, { prepare = undefined, ...options } = {}) =>
  connect(new Client({ name: "test", version: "1" }, options), StdioClientTransport, command, where, prepare);

/** The official 2.x client, pinned to the stateless era unless `mode` says otherwise. */
export const modernClient = (
  command,
  where = undefined,
  { prepare = undefined, mode = { pin: "2026-07-28" }, ...options } = {},
) =>
  connect(
    new ModernClient({ name: "test", version: "1" }, { versionNegotiation: { mode }, ...options }),
    ModernTransport,
    command,
    where,
    prepare,
  );

export const CLIENTS = [
  ["handshake", sdkClient],
  ["stateless", modernClient],
];
