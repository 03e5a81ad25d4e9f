import { createInterface } from "node:readline";
import { expect } from "vitest";
import { start, textOf } from "./command.ts";
import { SERVER } from "./project.ts";

export const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};
export const INITIALIZE = {
  protocolVersion: "2025-11-25",
  capabilities: { sampling: {} },
  clientInfo: { name: "raw", version: "1" },
};

/** A client that shows exactly what is on the wire. Any line that is not JSON fails the test. */
export function rawClient(started, { stateless = false } = {}) {
  const lines = [];
  const messages = [];
  const waiting = new Set();
  const answers = new Map();
  let nextId = 1;
  createInterface({ input: started.child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    lines.push(line);
    messages.push(message);
    if (!message.method) answers.get(message.id)?.(message);
    for (const check of waiting) check(message);
  });
  const died = started.closed.then(() => Promise.reject(new Error(`The process ended. Stderr: ${started.stderr}`)));
  died.catch(() => {});
  const client = Object.assign(started, {
    lines,
    messages,
    write: (text) => started.child.stdin.write(text),
    send: (message) => client.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`),
    /** The first message, past or future, that `matches`. */
    next: (matches) =>
      Promise.race([
        messages.find(matches) ??
          new Promise((resolve) => waiting.add((message) => matches(message) && resolve(message))),
        died,
      ]),
    request(method, params = undefined, id = nextId++) {
      client.send({ id, method, params: stateless ? { ...params, _meta: { ...ENVELOPE, ...params?._meta } } : params });
      const answer = new Promise((resolve, reject) => {
        answers.set(id, resolve);
        died.catch(reject);
      });
      answer.catch(() => {});
      return answer;
    },
    call(name, args = undefined, id = undefined) {
      const result = client
        .request("tools/call", { name, arguments: args }, id)
        .then((answer) => answer.result ?? answer);
      result.catch(() => {});
      return result;
    },
    text: async (name, args = undefined) => textOf(await client.call(name, args)),
    toolNames: async () => (await client.request("tools/list")).result.tools.map(({ name }) => name),
    notifications: (method) => messages.filter((message) => message.method === `notifications/${method}`),
    logged: (pattern) => expect.poll(() => started.stderr).toMatch(pattern),
    async restart(args = undefined) {
      const result = await client.call("restart_server", args);
      expect(result.isError, textOf(result)).toBeUndefined();
      return textOf(result);
    },
    async initialize(params = {}) {
      client.greeting = (await client.request("initialize", { ...INITIALIZE, ...params })).result;
      client.send({ method: "notifications/initialized" });
      return client;
    },
  });
  return client;
}

/** The proxy on the project's server, before the client has said anything. */
export const rawProxy = (where, flags = [], { command = SERVER, env = {}, stateless = false } = {}) =>
  rawClient(start([...flags, "--", ...command], where, env), { stateless });

export const proxy = (where, flags = [], options = {}) => rawProxy(where, flags, options).initialize();
