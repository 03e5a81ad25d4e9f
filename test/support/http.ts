import { request as httpRequest } from "node:http";
import { text as readText } from "node:stream/consumers";
import { Client as ModernClient, StreamableHTTPClientTransport as ModernTransport } from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createParser } from "eventsource-parser";
import { expect, onTestFinished } from "vitest";
import { start, startProcess, textOf } from "./command.ts";
import { SERVER, source } from "./project.ts";
import { ENVELOPE, INITIALIZE } from "./raw-client.ts";

export const served = (options = {}) => source(options, { fixture: "served" });
export const plainHttp = (options = {}, before = "") => source(options, { fixture: "plain-http", before });
export const URL_FLAG = ["--url", "http://127.0.0.1:{port}/mcp"];
export const ON_PORT = [...SERVER, "{port}"];

/** The project's server, run by the test itself. */
export async function runServer(where, port) {
  const started = startProcess([...SERVER, String(port)], where);
  await new Promise((resolve) => started.child.stdout.once("data", resolve));
  const kill = () => started.child.kill("SIGKILL") && started.exited;
  onTestFinished(kill);
  return { kill };
}

/** reloaderoo with these arguments, which must make it listen. */
export async function listening(where, args, env = {}) {
  const started = start(args, where, env);
  await expect.poll(() => started.stderr).toMatch(/^Listening on /m);
  return Object.assign(started, { url: /^Listening on (.*)/m.exec(started.stderr)[1] });
}

export const listenOn = (where, flags = [], command = SERVER, env = {}) =>
  listening(where, ["--listen", "0", ...flags, "--", ...command], env);

async function connect(client, transport, prepare) {
  client.errors = [];
  client.onerror = (error) => client.errors.push(error);
  client.text = async (name, args = {}) => textOf(await client.callTool({ name, arguments: args }));
  prepare?.(client);
  onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}

export const handshakeOver = (url, { prepare = undefined, headers = {}, ...options } = {}) =>
  connect(
    new Client({ name: "test", version: "1" }, options),
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
    prepare,
  );

export const statelessOver = (url, { prepare = undefined, headers = {}, ...options } = {}) =>
  connect(
    new ModernClient(
      { name: "test", version: "1" },
      { versionNegotiation: { mode: { pin: "2026-07-28" } }, ...options },
    ),
    new ModernTransport(new URL(url), { requestInit: { headers } }),
    prepare,
  );

export const HTTP_CLIENTS = [
  ["handshake", handshakeOver],
  ["stateless", statelessOver],
];

const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

/** The response to one request with exactly these headers, unread. A `message` is posted. */
export function open(url, { message = undefined, body = undefined, headers = {}, method = undefined } = {}) {
  const text = body ?? (message && JSON.stringify({ jsonrpc: "2.0", ...message }));
  const options = {
    method: method ?? (text ? "POST" : "GET"),
    headers: { ...(text && POST_HEADERS), ...headers },
    agent: false,
  };
  const request = httpRequest(url, options).end(text);
  onTestFinished(() => request.destroy());
  const response = new Promise((resolve, reject) => request.on("response", resolve).on("error", reject));
  response.catch(() => {});
  return Object.assign(response, { destroy: () => request.destroy() });
}

export async function send(url, options = {}) {
  const response = await open(url, options);
  const body = await readText(response);
  return {
    status: response.statusCode,
    headers: response.headers,
    body,
    get json() {
      return JSON.parse([...body.matchAll(/^data: (.+)/gm)].at(-1)?.[1] ?? body);
    },
  };
}

/** The events of a response as they come. A JSON body counts as one. */
export async function* eventsOf(response) {
  if (response.headers["content-type"] === "application/json")
    return yield { message: JSON.parse(await readText(response)) };
  const events = [];
  const parser = createParser({ onEvent: ({ id, data }) => events.push({ id, message: data && JSON.parse(data) }) });
  for await (const chunk of response.setEncoding("utf8")) {
    parser.feed(chunk);
    yield* events.splice(0);
  }
}

/** A request of the stateless era, for `open` or `send`. */
export const stateless = (method, params = {}, headers = {}) => ({
  message: { id: 1, method, params: { ...params, _meta: { ...ENVELOPE, ...params._meta } } },
  headers: {
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": method,
    ...(params.name && { "mcp-name": params.name }),
    ...headers,
  },
});

/** The header of a client that can resume streams. */
export const RESUMES = { "mcp-protocol-version": "2025-11-25" };

/** A session of the handshake era, made by hand. */
export async function rawSession(url, given = {}) {
  const greeting = await send(url, { message: { id: 0, method: "initialize", params: INITIALIZE }, headers: given });
  const headers = { ...given, "mcp-session-id": greeting.headers["mcp-session-id"] };
  await send(url, { message: { method: "notifications/initialized" }, headers });
  let id = 0;
  const callOf = (name, args = {}) => ({ id: ++id, method: "tools/call", params: { name, arguments: args } });
  const call = (name, more = {}) => send(url, { message: callOf(name), headers: { ...headers, ...more } });
  return { headers, callOf, call, text: async (name, more = {}) => textOf((await call(name, more)).json.result) };
}
