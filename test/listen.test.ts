import { once } from "node:events";
import { request } from "node:http";
import { connect as connectTo, createServer } from "node:net";
import { pipeline } from "node:stream";
import { CreateMessageRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import {
  eventsOf,
  HTTP_CLIENTS,
  handshakeOver,
  listening,
  listenOn,
  ON_PORT,
  open,
  plainHttp,
  RESUMES,
  rawSession,
  runServer,
  send,
  served,
  stateless,
  statelessOver,
  URL_FLAG,
} from "./support/http.ts";
import { BROKEN, expectGone, freePort, modern, NODE, project, SERVER, source } from "./support/project.ts";
import { INITIALIZE } from "./support/raw-client.ts";

const WATCH = ["--watch", "server.mjs"];
const OPENING = { id: 0, method: "initialize", params: INITIALIZE };
const SERVERS = [
  ["stdio", modern, [], SERVER],
  ["HTTP", (options = {}) => served({ kind: "stateless", ...options }), URL_FLAG, ON_PORT],
];

function followingTools(lists) {
  const onChanged = (error, tools) => lists.push(error ?? tools.map(({ name }) => name));
  return { listChanged: { tools: { debounceMs: 0, onChanged } } };
}

describe.each(SERVERS)("in front of a server on %s", (_, code, flags, command) => {
  test.each([
    [HTTP_CLIENTS[0][0], HTTP_CLIENTS],
    [HTTP_CLIENTS[1][0], HTTP_CLIENTS.toReversed()],
  ])("clients of both eras follow each save at once, the %s one first", async (_first, kinds) => {
    const where = project(code());
    const { url } = await listenOn(where, [...flags, ...WATCH], command);
    const clients = [];
    for (const [, connect] of [...kinds, ...kinds]) {
      const lists = [];
      clients.push(Object.assign(await connect(url, followingTools(lists)), { lists }));
    }
    const versions = () => Promise.all(clients.map((client) => client.text("version")));
    expect(await versions()).toEqual(Array(4).fill("one"));
    where.edit(code({ version: "two", extraTool: "fresh" }));
    expect(await versions()).toEqual(Array(4).fill("two"));
    for (const { lists } of clients) await expect.poll(() => lists.at(-1)).toContain("fresh");
    where.edit(BROKEN);
    for (const text of await versions()) expect(text).toContain("SyntaxError");
    where.edit(code({ version: "three" }));
    expect(await versions()).toEqual(Array(4).fill("three"));
    expect(await clients[1].text("restart_server")).toContain("restarted successfully");
    expect(
      clients.flatMap(({ errors, lists }) => [...errors, ...lists.filter((each) => each instanceof Error)]),
    ).toEqual([]);
  });

  test.each(HTTP_CLIENTS)(
    "%s clients that use the same ids each get their own answer and progress",
    async (_era, connect) => {
      const { url } = await listenOn(project(code()), flags, command);
      const clients = [await connect(url), await connect(url), await connect(url)];
      const sums = clients.map((client, a) => client.text("add", { a, b: 10 }));
      expect(await Promise.all(sums)).toEqual(["sum=10", "sum=11", "sum=12"]);
      const steps = clients.map(async (client) => {
        const seen = [];
        const options = [{ onprogress: ({ message }) => seen.push(message) }];
        await client.callTool({ name: "steps" }, ...(connect === handshakeOver ? [undefined, ...options] : options));
        return seen;
      });
      expect(await Promise.all(steps)).toEqual(Array(3).fill(["halfway"]));
      expect(clients.flatMap(({ errors }) => errors)).toEqual([]);
    },
  );

  test("a client that connects while the server is broken is served once it is mended", async () => {
    const where = project(BROKEN);
    const { url } = await listenOn(where, [...flags, ...WATCH, "--no-auto-restart"], command);
    const client = await handshakeOver(url);
    expect(await client.text("version")).toContain("SyntaxError");
    where.edit(code());
    expect(await client.text("version")).toBe("one");
  });

  test("a stateless request gets the statuses that the protocol names", async () => {
    const { url } = await listenOn(project(code()), flags, command);
    const outcome = async (sent) => {
      const { status, json } = await send(url, sent);
      return [status, json.error?.code];
    };
    const call = ["tools/call", { name: "version" }];
    expect(await outcome(stateless(...call))).toEqual([200, undefined]);
    expect(await outcome(stateless(...call, { "mcp-name": "other" }))).toEqual([400, -32020]);
    expect(await outcome(stateless(...call, { "mcp-method": "tools/list" }))).toEqual([400, -32020]);
    expect(await outcome(stateless("no/such"))).toEqual([404, -32601]);
    const future = [
      { _meta: { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } },
      { "mcp-protocol-version": "2099-01-01" },
    ];
    expect(await outcome(stateless("tools/list", ...future))).toEqual([400, -32022]);
    expect((await send(url)).status).toBe(405);
  });
});

describe("in front of a server on stdio", () => {
  test("the clients share one process, and a server's request goes to the one whose call it is", async () => {
    const where = project(modern());
    const { url } = await listenOn(where);
    const sampler = (text) =>
      handshakeOver(url, {
        capabilities: { sampling: {} },
        prepare: (client) =>
          client.setRequestHandler(CreateMessageRequestSchema, () => ({
            role: "assistant",
            model: "m",
            content: { type: "text", text },
          })),
      });
    const [ada, bob] = [await sampler("from Ada"), await sampler("from Bob")];
    expect(await ada.text("sample")).toContain("from Ada");
    expect(await bob.text("sample")).toContain("from Bob");
  });

  test("a resource's updates go to those who subscribed, for as long as one is left", async () => {
    const where = project();
    const { url } = await listenOn(where);
    const [ada, bob] = [await handshakeOver(url), await handshakeOver(url)];
    for (const client of [ada, bob]) await client.subscribeResource({ uri: "note://one" });
    await ada.unsubscribeResource({ uri: "note://one" });
    expect(where.received("resources/unsubscribe")).toEqual([]);
    await bob.unsubscribeResource({ uri: "note://one" });
    expect([where.received("resources/unsubscribe").length, where.starts().length]).toEqual([1, 1]);
  });

  test("a session survives a reload and a dropped stream, and gets the news that it missed", async () => {
    const where = project();
    const { url } = await listenOn(where, WATCH);
    const session = await rawSession(url);
    (await open(url, { headers: { ...session.headers, accept: "text/event-stream" } })).destroy();
    where.edit({ version: "two" });
    expect(await session.text("version")).toBe("two");
    const stream = await open(url, { headers: { ...session.headers, accept: "text/event-stream" } });
    let events = "";
    stream.on("data", (chunk) => (events += chunk));
    await expect.poll(() => events).toContain("notifications/tools/list_changed");
    expect((await send(url, { method: "DELETE", headers: session.headers })).status).toBe(200);
    expect((await session.call("version")).status).toBe(404);
  });

  test("closing a request cancels it in the stateless era alone", async () => {
    const where = project();
    const { url } = await listenOn(where);
    const session = await rawSession(url);
    const requests = [open(url, { message: session.callOf("hang"), headers: session.headers })];
    await where.reached("hang");
    requests.push(open(url, stateless("tools/call", { name: "hang" })));
    await where.reached("hang", 2);
    for (const request of requests) request.destroy();
    await expect.poll(() => where.received("notifications/cancelled")).toHaveLength(1);
    await session.call("version");
    const cancelled = where.received("notifications/cancelled").map(({ params }) => params.requestId);
    expect(cancelled).toEqual([where.calls("hang")[1].id]);
  });

  test("Mcp-Param headers are checked against the schema of the latest save", async () => {
    const marked = (mark) => {
      const properties = { size: { type: "integer", "x-mcp-header": mark } };
      return { tools: [{ name: "echo", inputSchema: { type: "object", properties } }] };
    };
    const where = project(source(marked("Size")));
    const { url } = await listenOn(where, WATCH);
    const statusWith = async (headers) =>
      (await send(url, stateless("tools/call", { name: "echo", arguments: { size: 5 } }, headers))).status;
    for (const [value, status] of [
      ["5", 200],
      ["=?base64?NQ==?=", 200],
      ["6", 400],
      ["=?base64?NQ?=", 400],
    ])
      expect(await statusWith({ "mcp-param-size": value }), String(value)).toBe(status);
    where.edit(marked("Length"));
    expect([await statusWith({ "mcp-param-size": "5" }), await statusWith({ "mcp-param-length": "5" })]).toEqual([
      400, 200,
    ]);
    expect(where.calls("echo")).toHaveLength(3);
  });

  test("a client that takes only JSON gets the server's request on its stream", async () => {
    const { url } = await listenOn(project());
    const { headers, callOf } = await rawSession(url);
    const events = eventsOf(await open(url, { headers: { ...headers, accept: "*/*" } }));
    const call = send(url, {
      message: callOf("ask", { method: "ping" }),
      headers: { ...headers, accept: "application/json" },
    });
    const { id } = (await events.next()).value.message;
    await send(url, { message: { id, result: { mark: "mine" } }, headers });
    expect(textOf((await call).json.result)).toContain("mine");
  });

  test("stateless clients that look alike and use one id are each answered at the end", async () => {
    const where = project();
    const { url, child } = await listenOn(where);
    const calls = [1, 2].map(() => send(url, stateless("tools/call", { name: "hang" })));
    await where.reached("hang", 2);
    child.kill();
    for (const call of calls) expect((await call).json.error.message).toContain("ended before this was answered");
  });

  test("a body keeps its digits whatever its spacing, a batch is answered as one, and bad bodies are refused", async () => {
    const where = project();
    const { url } = await listenOn(where, ["--max-message-size", "1"]);
    const { headers, callOf } = await rawSession(url);
    const post = (body, more = {}) => send(url, { body, headers: { ...headers, ...more } });
    const spaced = '{\r\n "jsonrpc": "2.0",\n "id": 9007199254740993,\n "method": "ping"\n}\n';
    expect((await post(spaced)).body).toContain("9007199254740993");
    const batch = [callOf("version"), callOf("version")].map((call) => ({ jsonrpc: "2.0", ...call }));
    expect((await post(JSON.stringify(batch))).json.map(({ result }) => textOf(result))).toEqual(["one", "one"]);
    expect(await post("{")).toMatchObject({ status: 400, body: expect.stringContaining("-32700") });
    expect((await post("{}")).status).toBe(400);
    expect((await post(spaced, { "content-type": "text/plain" })).status).toBe(415);
    expect((await post(spaced, { "mcp-protocol-version": "1999-01-01" })).status).toBe(400);
    expect(await post(`"${"x".repeat(2 ** 20)}"`)).toMatchObject({
      status: 413,
      body: expect.stringContaining("1 MiB"),
    });
    expect((await send(url, { message: callOf("version") })).body).toContain("Mcp-Session-Id is missing");
    expect((await post(spaced, { "x-large": "x".repeat(70_000) })).status).toBe(431);
    expect((await send(new URL("/other", url))).status).toBe(404);
  });

  test("an idle session ends, and the longest idle makes room for a new one", async () => {
    const brief = await listenOn(project(), ["--listen-idle-timeout", "100"]);
    const [idle, listener] = [await rawSession(brief.url), await handshakeOver(brief.url)];
    await expect.poll(async () => (await idle.call("version")).status, { interval: 300 }).toBe(404);
    expect(await listener.text("version")).toBe("one");

    const { url } = await listenOn(project());
    const [first, second] = [await rawSession(url), await rawSession(url)];
    await open(url, { headers: { ...first.headers, accept: "text/event-stream" } });
    for (let count = 2; count <= 256; count++) await send(url, { message: OPENING });
    expect([(await first.call("version")).status, (await second.call("version")).status]).toEqual([200, 404]);
  });

  test("stdin is not read, terminals still reach it, and a signal ends all", async () => {
    const config = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n[proxy]\nlisten = ${await freePort()}\n`;
    const where = project(source(), { "reloaderoo.toml": config });
    const started = await listening(where, ["dev"]);
    started.child.stdin.end();
    const client = await handshakeOver(started.url);
    const pid = await client.text("pid");
    expect(textOf((await run(["inspect", "call-tool", "pid", "--session", "dev"], where)).json)).toBe(pid);
    expect((await run(["dev"], where)).stderr).toContain("another process holds that port");
    const hanging = client.text("hang").catch(({ message }) => message);
    await where.reached("hang");
    started.child.kill();
    expect([await started.exited, await hanging]).toEqual([
      0,
      expect.stringContaining("ended before this was answered"),
    ]);
    await expectGone([pid]);
  });
});

describe("in front of an HTTP server", () => {
  test("each client has its own session there, which ends with the client's", async () => {
    const where = project(served());
    const { url } = await listenOn(where, [...URL_FLAG, ...WATCH], ON_PORT);
    let changes = 0;
    const prepare = (client) => client.setNotificationHandler(ToolListChangedNotificationSchema, () => changes++);
    const [ada, bob] = [await handshakeOver(url, { prepare }), await rawSession(url)];
    const sessions = async () => [await ada.text("session"), await bob.text("session")];
    const before = await sessions();
    where.edit(served({ version: "two" }));
    await expect.poll(() => changes).toBe(1);
    const after = await sessions();
    expect(new Set([...before, ...after]).size).toBe(4);
    await send(url, { method: "DELETE", headers: bob.headers });
    const ended = () =>
      where.journal().flatMap(({ verb, headers }) => (verb === "DELETE" ? headers["mcp-session-id"] : []));
    await expect.poll(ended).toEqual([after[1]]);
  });

  test.each(["sessionless", "sse"])("one of the kind %s is served as Streamable HTTP", async (kind) => {
    const where = project(served({ kind }));
    const { url } = await listenOn(where, [...URL_FLAG, ...WATCH], ON_PORT);
    const client = await handshakeOver(url);
    where.edit(served({ kind, version: "two" }));
    expect([await client.text("version"), client.errors]).toEqual(["two", []]);
  });

  test("its 401s, its metadata and the client's token pass through, also after a reload", async () => {
    const where = project(served({ token: "first", path: "/api" }));
    const { url } = await listenOn(where, ["--url", "http://127.0.0.1:{port}/api", ...WATCH], ON_PORT);
    const refused = await send(url, { message: OPENING });
    expect([refused.status, refused.body, refused.headers["mcp-session-id"]]).toEqual([401, "Who?", undefined]);
    const metadata = /resource_metadata="(.*)"/.exec(refused.headers["www-authenticate"])[1];
    expect(new URL(metadata).origin).toBe(new URL(url).origin);
    for (const address of [metadata, new URL("/.well-known/oauth-protected-resource/mcp", url)])
      expect((await send(address)).json).toEqual({ resource: url, scopes_supported: ["read"] });
    expect((await send(url, stateless("tools/list"))).status).toBe(401);

    const session = await rawSession(url, { authorization: "Bearer first" });
    const id = await session.text("session");
    expect((await session.call("version", { authorization: "Bearer wrong" })).status).toBe(401);
    expect(await session.text("session")).toBe(id);
    where.edit(served({ token: "second", path: "/api", version: "two" }));
    expect((await session.call("version")).status).toBe(401);
    expect(await session.text("version", { authorization: "Bearer second" })).toBe("two");
  });

  test("its other paths wait for a reload, or give the reason", async () => {
    const where = project(served());
    const { url } = await listenOn(where, [...URL_FLAG, ...WATCH], ON_PORT);
    const asset = new URL("/asset?x=1", url);
    expect((await send(asset, { body: "text", method: "PUT" })).body).toBe("one PUT /asset?x=1 text");
    where.edit(served({ version: "two" }));
    expect((await send(asset)).body).toBe("two GET /asset?x=1 ");
    where.edit(BROKEN);
    expect(await send(asset)).toMatchObject({ status: 503, body: expect.stringContaining("SyntaxError") });
  });

  test("a request whose session ends while its body comes in gets 404, and opens no session there", async () => {
    const where = project(plainHttp());
    const { url } = await listenOn(where, URL_FLAG, ON_PORT);
    const { headers, callOf } = await rawSession(url);
    const slow = request(url, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json", expect: "100-continue" },
    });
    slow.flushHeaders();
    await once(slow, "continue");
    await send(url, { method: "DELETE", headers });
    const [response] = await once(slow.end(JSON.stringify({ jsonrpc: "2.0", ...callOf("version") })), "response");
    expect([response.resume().statusCode, where.received("initialize").length]).toEqual([404, 1]);
  });

  test("one that returns is not asked for the sessions of idle clients", async () => {
    const [where, port] = [project(plainHttp()), await freePort()];
    const first = await runServer(where, port);
    const started = await listening(where, [
      "--listen",
      "0",
      "--url",
      `http://127.0.0.1:${port}/mcp`,
      "--log-level",
      "debug",
    ]);
    const [idle, busy] = [await rawSession(started.url), await rawSession(started.url)];
    await idle.call("version");
    await first.kill();
    await expect.poll(() => started.stderr.match(/connection refused/g)?.length).toBe(2);
    await runServer(where, port);
    await send(started.url, { message: busy.callOf("sleep", { ms: 500 }), headers: busy.headers });
    expect(where.received("initialize")).toHaveLength(3);
    expect(await idle.text("version")).toBe("one");
  });

  test("when a config edit puts a server on stdio in its place, clients can start over", async () => {
    const config = (lines) => `[run]\ncommand = ${JSON.stringify(NODE)}\n${lines}\n[proxy]\nlisten = "0"\n`;
    const where = project(plainHttp(), {
      "reloaderoo.toml": config('args = ["server.mjs", "{port}"]\nurl = "http://127.0.0.1:{port}/mcp"'),
      "stdio.mjs": source({ version: "two" }),
    });
    const { url } = await listening(where, ["dev"]);
    const session = await rawSession(url);
    const version = async () => textOf((await send(url, stateless("tools/call", { name: "version" }))).json.result);
    expect(await version()).toBe("one");
    where.write("reloaderoo.toml", config('args = ["stdio.mjs"]'));
    expect(await version()).toMatch(/^two$|no longer speaks HTTP/);
    expect(await version()).toBe("two");
    expect((await session.call("version")).status).toBe(404);
  });

  test("a prefix is taken off the name in the headers too", async () => {
    const { url } = await listenOn(project(served({ kind: "stateless" })), [...URL_FLAG, "--name", "x"], ON_PORT);
    expect(await (await statelessOver(url)).text("x_version")).toBe("one");
  });
});

describe.each([
  ["stdio", source, [], SERVER],
  ["HTTP", plainHttp, URL_FLAG, ON_PORT],
])("a call whose connection drops, in front of a server on %s", (_, code, flags, command) => {
  test("is resumed from its last event, before its answer or after, and also past a reload", async () => {
    const where = project(code());
    const { url } = await listenOn(where, flags, command);
    const session = await rawSession(url, RESUMES);
    const { headers, callOf } = session;
    const opened = open(url, { message: callOf("sleep", { ms: 500 }), headers });
    const { id } = (await eventsOf(await opened).next()).value;
    opened.destroy();
    const resume = (last) => send(url, { headers: { ...headers, "last-event-id": last } });
    expect(textOf((await resume(id)).json.result)).toBe("one");
    await session.call("restart_server");
    const again = await resume(id);
    expect([textOf(again.json.result), where.calls("sleep").length]).toEqual(["one", 1]);
    for (const last of [/^id: (.*)/m.exec(again.body)[1], "unknown"]) expect((await resume(last)).status).toBe(204);
  });

  test("is resumed by the SDK's client unasked", async () => {
    const where = project(code());
    const { url } = await listenOn(where, flags, command);
    let [isCalling, drops] = [false, 0];
    const dropping = createServer((client) => {
      const listener = connectTo(Number(new URL(url).port), "127.0.0.1");
      pipeline(client, listener, client, () => {});
      listener.on("data", (chunk) => {
        if (chunk.includes("\nretry: ") && isCalling && drops++ === 0) client.end();
      });
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void dropping.close());
    await once(dropping, "listening");
    const client = await handshakeOver(`http://127.0.0.1:${dropping.address().port}/mcp`);
    await client.text("version");
    isCalling = true;
    expect([await client.text("sleep", { ms: 1000 }), drops, where.calls("sleep").length]).toEqual(["one", 1, 1]);
  });

  test("is given a stream even if it began just after a quick one", async () => {
    const { url } = await listenOn(project(code()), flags, command);
    const { call, headers, callOf } = await rawSession(url, RESUMES);
    await call("version");
    const opened = open(url, { message: callOf("sleep", { ms: 500 }), headers });
    expect((await eventsOf(await opened).next()).value.id).toMatch(/\/0$/);
    opened.destroy();
  });

  test("has no ids for a client of an older version, which would stumble over the first", async () => {
    const { url } = await listenOn(project(code()), flags, command);
    const { headers, callOf } = await rawSession(url, { "mcp-protocol-version": "2025-06-18" });
    const { body } = await send(url, { message: callOf("sleep", { ms: 200 }), headers });
    expect(body).toMatch(/^:\n\nevent: message\ndata: .*\n\n+$/);
  });
});

describe("who may connect", () => {
  const statusWith = async (url, headers) => (await send(url, { message: OPENING, headers })).status;

  test("a foreign origin or host is refused on every path, unless it is allowed", async () => {
    const flags = ["--allow-origin", "https://app.example.com/", "--allow-host", "tunnel.example.com"];
    const where = project(served());
    const { url } = await listenOn(where, [...URL_FLAG, ...flags], ON_PORT);
    const { origin, port } = new URL(url);
    const foreign = [
      ...["https://evil.example", "null", "http://localhost:1", `${origin}.evil.example`].map((each) => ({
        origin: each,
      })),
      ...[`evil.example:${port}`, "127.0.0.1.evil.example", "localhost.evil.example"].map((host) => ({ host })),
    ];
    for (const headers of foreign) {
      expect(await statusWith(url, headers), JSON.stringify(headers)).toBe(403);
      expect((await send(new URL("/asset", url), { headers })).status).toBe(403);
    }
    expect(where.received("initialize")).toEqual([]);
    for (const headers of [{}, { origin }, { host: `localhost:${port}` }, { host: "tunnel.example.com" }])
      expect(await statusWith(url, headers), JSON.stringify(headers)).toBe(200);
    const page = { origin: "https://app.example.com", "access-control-request-headers": "mcp-session-id" };
    expect((await send(url, { method: "OPTIONS", headers: page })).headers).toMatchObject({
      "access-control-allow-origin": page.origin,
      "access-control-allow-headers": "mcp-session-id",
    });
    expect((await send(url, { message: OPENING, headers: page })).headers["access-control-expose-headers"]).toContain(
      "mcp-session-id",
    );
  });

  test("an address beyond loopback needs a token, which the server never sees", async () => {
    const where = project(served());
    expect(await run(["--listen", "0.0.0.0:0", "--", NODE], where)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("RELOADEROO_LISTEN_TOKEN"),
    });
    const { url } = await listenOn(where, URL_FLAG, ON_PORT, { RELOADEROO_LISTEN_TOKEN: "our-own-token" });
    expect([await statusWith(url, {}), await statusWith(url, { authorization: "Bearer other" })]).toEqual([401, 401]);
    expect(await statusWith(url, { authorization: "Bearer our-own-token" })).toBe(200);
    expect(where.received("initialize").map(({ headers }) => headers.authorization)).toEqual([undefined]);
    const preflight = { method: "OPTIONS", headers: { origin: new URL(url).origin } };
    expect(await send(new URL("/asset", url), preflight)).toMatchObject({ status: 204, body: "" });
  });

  test.each([
    [["--listen", "http://x"], "must be a port"],
    [["--listen", "99999"], "Cannot listen on 127.0.0.1:99999"],
    [["--listen", "0", "--allow-origin", "*"], "--allow-origin must be like"],
  ])("%j is refused", async (flags, message) => {
    expect(await run([...flags, "--", NODE], project())).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  });
});
