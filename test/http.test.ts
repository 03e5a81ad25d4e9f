import { describe, expect, test } from "vitest";
import {
  EVENTS_TYPE,
  handshakeServer,
  JSON_TYPE,
  listen,
  scriptedServer,
  sseServer,
  statelessServer,
} from "./fixtures/http-servers.mjs";
import { createServer as createTaskServer } from "./fixtures/tasks.mjs";
import { run, start, textOf } from "./support/command.ts";
import { freePort } from "./support/project.ts";

const TOKEN = "s3cret/token+value";
const AUTHORIZED = ["--header", `Authorization: Bearer ${TOKEN}`];
const ADD = ["call-tool", "add", "--params", '{"a":1,"b":2}'];

const inspect = ({ url }, ...args) => run(["inspect", ...args, "--url", url]);
const callIt = (server, ...args) => inspect(server, "call-tool", "it", ...args);
const response = ({ message }, member) => JSON.stringify({ jsonrpc: "2.0", id: message.id, ...member });
const said = (text) => ({ result: { content: [{ type: "text", text }] } });

describe.each([
  ["the handshake era", handshakeServer],
  ["the stateless era", statelessServer],
  ["the SSE transport", sseServer],
])("%s", (_name, serve) => {
  test("calls a tool, with the headers on every request", async () => {
    const server = await serve();
    const called = await inspect(server, ...ADD, ...AUTHORIZED, "--header", "X-Team:blue");
    expect(textOf(called.json)).toBe("sum=3");
    expect(called).toMatchObject({ code: 0, stderr: "" });
    for (const { headers } of server.seen) {
      expect(headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, "x-team": "blue" });
    }
  });

  test("shows progress", async () => {
    const called = await inspect(await serve(), "call-tool", "steps");
    expect(textOf(called.json)).toBe("done");
    expect(called.stderr).toContain("1/2 halfway");
  });

  test("cancels a call when interrupted", async () => {
    let cancelled = false;
    const server = await serve({ onCancel: () => (cancelled = true) });
    const { child, exited } = start(["inspect", "call-tool", "hang", "--url", server.url]);
    await expect.poll(() => server.received("tools/call").length).toBe(1);
    child.kill("SIGINT");
    expect(await exited).not.toBe(0);
    await expect.poll(() => cancelled).toBe(true);
  });

  test.each([
    ["roots", "--root", "file:///project", "file:///project"],
    ["sample", "--sampling-reply", "Hello there", "Hello there"],
    ["confirm", "--elicitation-reply", '{"sure":true}', '"sure":true'],
  ])("answers the question of %s with %s", async (tool, flag, reply, expected) => {
    const called = await inspect(await serve(), "call-tool", tool, flag, reply);
    expect(textOf(called.json)).toContain(expected);
  });
});

describe("the protocol", () => {
  test("keeps the session and the agreed version, and ends the session", async () => {
    const server = await handshakeServer({ enableJsonResponse: true });
    expect(textOf((await inspect(server, ...ADD)).json)).toBe("sum=3");
    const [, initialized, ...later] = server.seen.filter(({ message }) => message?.method !== "server/discover");
    expect(initialized.message.method).toBe("notifications/initialized");
    expect(later.at(-1).verb).toBe("DELETE");
    for (const { headers } of [initialized, ...later]) {
      expect(headers).toMatchObject({ "mcp-protocol-version": "2025-11-25", "mcp-session-id": expect.any(String) });
    }
  });

  test("--era chooses on a server of both eras", async () => {
    const server = await statelessServer({ legacy: "stateless" });
    expect((await inspect(server, "server-info", "--era", "stateless")).stdout).toContain("2026-07-28");
    expect((await inspect(server, "server-info", "--era", "handshake")).stdout).toContain("2025-11-25");
  });

  test("the error in a 400 is reported as the server's", async () => {
    const { error } = await inspect(await statelessServer(), "ping", "--era", "handshake");
    expect(error).toContain("MCP error -32022");
  });

  test("sends the arguments marked x-mcp-header as headers", async () => {
    const server = await statelessServer();
    const called = await inspect(server, "call-tool", "routed", "--params", '{"region":"Zürich","shard":{"number":7}}');
    expect(textOf(called.json)).toBe("Zürich");
    expect(server.received("tools/list")).toHaveLength(1);
    expect(server.received("tools/call").map(({ headers }) => headers)).toMatchObject([
      { "mcp-param-region": "=?base64?WsO8cmljaA==?=", "mcp-param-shard": "7", "mcp-name": "routed" },
    ]);
  });

  describe.each([
    ["JSON", JSON_TYPE, (json) => json],
    ["an event stream", EVENTS_TYPE, (json) => `: hello\r\n\r\ndata: ${json}\r\n\r\n`],
  ])("in %s", (_name, type, frame) => {
    test("64-bit integers keep their digits both ways", async () => {
      const server = await scriptedServer(({ message }, out) =>
        out.writeHead(200, type).end(frame(`{"jsonrpc":"2.0","id":${message.id},"result":{"n":18446744073709551615}}`)),
      );
      const called = await callIt(server, "--params", '{"n":9007199254740993}');
      expect(called.stdout).toContain("18446744073709551615");
      expect(server.received("tools/call")[0].body).toContain('"n":9007199254740993');
    });

    test("a large result arrives whole", async () => {
      const large = "é".repeat(16 * 1024 * 1024);
      const server = await scriptedServer((call, out) =>
        out.writeHead(200, type).end(frame(response(call, said(large)))),
      );
      expect(textOf((await callIt(server)).json) === large).toBe(true);
    });
  });

  test("an event stream may begin with a byte order mark", async () => {
    const server = await scriptedServer((call, out) =>
      out.writeHead(200, EVENTS_TYPE).end(`\ufeffdata: ${response(call, said("é😀"))}\n\n`),
    );
    expect(textOf((await callIt(server)).json)).toBe("é😀");
  });

  test("resumes a stream that the server closed after an event id", async () => {
    let call: unknown;
    const server = await scriptedServer((entry, out) => {
      call ??= entry;
      const resumed = entry.headers["last-event-id"] === "7";
      out.writeHead(200, EVENTS_TYPE);
      out.end(resumed ? `id: 8\ndata: ${response(call, said("late"))}\n\n` : "retry: 1\nid: 7\ndata: \n\n");
    });
    expect(textOf((await callIt(server)).json)).toBe("late");
  });
});

describe("failures", () => {
  test.each([
    ["a stream that ends", (out) => out.writeHead(200, EVENTS_TYPE).end(": bye\n\n"), "without a JSON-RPC answer"],
    ["a stream that breaks", (out) => out.writeHead(200, EVENTS_TYPE).write("data: {", () => out.destroy()), "without"],
    ["a web page", (out) => out.writeHead(200).end("<h1>Welcome</h1>"), "Welcome"],
    ["a dropped connection", (out) => out.destroy(), "socket hang up"],
    ["a 502", (out) => out.writeHead(502).end("Bad gateway"), "HTTP 502"],
    ["a forgotten session", (out) => out.writeHead(404).end(), "no longer knows this session"],
  ])("%s ends the call at once", async (_name, answer, expected) => {
    const called = await callIt(await scriptedServer((_call, out) => answer(out)));
    expect(called.code).toBe(1);
    expect(called.stderr).toContain(expected);
  });

  test("a refused connection names the address, without its secrets", async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const { code, stderr } = await inspect({ url: `http://ada:hunter2@${host}/mcp?key=opensesame` }, "ping");
    expect(code).toBe(1);
    expect(stderr).toContain(`Cannot reach http://${host}/mcp: connection refused`);
    expect(stderr).not.toMatch(/hunter2|opensesame/);
  });

  test("a wrong path says where servers usually are", async () => {
    const { stderr } = await inspect(await listen((_entry, out) => out.writeHead(404).end()), "ping");
    expect(stderr).toMatch(/HTTP 404.*\/mcp/s);
  });

  test.each(["localhost:3000/mcp?key=hunter2", "http://ada:hunter2@"])("refuses the URL %s", async (url) => {
    const { stderr } = await inspect({ url }, "ping");
    expect(stderr).toContain("Invalid URL");
    expect(stderr).not.toContain("hunter2");
  });

  test.each(["Bearer hunter2", "Bearer hunter2:x", "X-Key: hunter2\nmore"])("refuses the header %j", async (header) => {
    const { stderr } = await inspect(await listen(() => {}), "ping", "--header", header);
    expect(stderr).toContain("Invalid header");
    expect(stderr).not.toContain("hunter2");
  });
});

describe("secrets", () => {
  test("a 401 names the command to run, and does not repeat the one given", async () => {
    const server = await listen(({ url, headers }, out) =>
      out.writeHead(401).end(`Bad token ${headers.authorization.slice(7)} for ${url}`),
    );
    const { stderr } = await inspect({ url: `${server.url}?key=open%20sesame` }, "ping", ...AUTHORIZED);
    expect(stderr).toMatch(/HTTP 401.*Bad token \[hidden\].*reloaderoo auth login --url/s);
    expect(stderr).not.toMatch(/s3cret|sesame/);
  });

  test.each([
    ["an error", 200, { error: { code: -1, message: `No ${TOKEN}`, data: { got: [TOKEN] } } }],
    ["an error in a 403", 403, { id: null, error: { code: -1, message: `No ${TOKEN}` } }],
    ["a failed tool call", 200, { result: { ...said(`No ${TOKEN}`).result, isError: true } }],
  ])("are hidden in %s", async (_name, status, member) => {
    const server = await scriptedServer((call, out) => out.writeHead(status, JSON_TYPE).end(response(call, member)));
    const { stdout, stderr } = await callIt(server, ...AUTHORIZED);
    expect(stdout + stderr).toContain("No [hidden]");
    expect(stdout + stderr).not.toContain("s3cret");
  });

  test("a credential is hidden in a successful result too", async () => {
    const server = await scriptedServer((call, out) => out.writeHead(200, JSON_TYPE).end(response(call, said(TOKEN))));
    expect(textOf((await callIt(server, ...AUTHORIZED)).json)).toBe("[hidden]");
  });

  test("a URL's user and password become Basic authentication", async () => {
    const server = await handshakeServer();
    expect((await inspect({ url: server.url.replace("//", "//ada:a%40b@") }, "ping")).code).toBe(0);
    expect(server.seen[0].headers.authorization).toBe(`Basic ${btoa("ada:a@b")}`);
  });

  test("follow a redirect within the origin", async () => {
    const server = await scriptedServer((call, out) =>
      call.url === "/mcp"
        ? out.writeHead(307, { location: "/mcp/" }).end()
        : out
            .writeHead(200, JSON_TYPE)
            .end(response(call, said(String(call.headers.authorization === `Bearer ${TOKEN}`)))),
    );
    expect(textOf((await callIt(server, ...AUTHORIZED)).json)).toBe("true");
  });

  test.each([
    ["a redirect", (url) => (_entry, out) => out.writeHead(307, { location: url }).end()],
    [
      "an SSE endpoint",
      (url) =>
        ({ verb }, out) =>
          verb === "GET"
            ? out.writeHead(200, EVENTS_TYPE).write(`event: endpoint\ndata: ${url}\n\n`)
            : out.writeHead(405).end(),
    ],
  ])("do not follow %s to another origin", async (_name, pointAt) => {
    const other = await handshakeServer();
    const { code, stderr } = await inspect(await listen(pointAt(other.url)), "ping", ...AUTHORIZED);
    expect(code).toBe(1);
    expect(stderr).toContain(other.origin);
    expect(other.seen).toEqual([]);
  });
});

describe("masking", () => {
  const calledWith = async (query, result) => {
    const server = await scriptedServer((call, out) => out.writeHead(200, JSON_TYPE).end(response(call, { result })));
    return (await callIt({ url: `${server.url}?${query}` }, "--header", "X-Team: blue")).json;
  };
  const failure = (text) => ({ ...said(text).result, isError: true });

  test("leaves values that are no credentials alone", async () => {
    const result = failure("Line 1 of the text by ada of blue is wrong");
    expect(await calledWith("format=text&v=1&author=ada", result)).toEqual(result);
  });

  test("keeps a result valid when a credential is one of the protocol's words", async () => {
    expect(await calledWith("key=text", failure("Bad key text"))).toEqual(failure("Bad key [hidden]"));
  });

  test("hides a query's credential in a success, and what looks like one in a failure", async () => {
    expect(textOf(await calledWith("api_key=open+sesame", said("open sesame, open+sesame").result))).toBe(
      "[hidden], [hidden]",
    );
    expect(textOf(await calledWith("k=a1b2c3d4e5f6a7b8c9", failure("No a1b2c3d4e5f6a7b8c9")))).toBe("No [hidden]");
  });
});

test.each([
  ["an event", 200, EVENTS_TYPE],
  ["a body", 200, JSON_TYPE],
  ["an error page", 500, {}],
])("%s that never ends stops at the message limit", async (_name, status, type) => {
  const chunk = Buffer.alloc(1024 * 1024, "x");
  const server = await scriptedServer((_call, out) => {
    out.writeHead(status, type).write("data: ");
    out.on("drain", () => out.write(chunk)).write(chunk);
  });
  const { code, error } = await callIt(server);
  expect([code, error]).toEqual([1, expect.stringMatching(/limit of 256.* for one message/)]);
});

test("a tool with an invalid x-mcp-header is neither listed nor called, and check reports it", async () => {
  const marked = (name, header) => ({
    name,
    inputSchema: { type: "object", properties: { a: { type: "string", "x-mcp-header": header } } },
  });
  const tools = [marked("sound", "A"), marked("it", "A: B")];
  const result = { supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, tools };
  const server = await listen((call, out) => out.writeHead(200, JSON_TYPE).end(response(call, { result })));
  const listed = await inspect(server, "list-tools", "--era", "stateless");
  expect([listed.json.tools, listed.stderr]).toEqual([[tools[0]], expect.stringContaining("leave out the tool 'it'")]);
  expect((await callIt(server, "--era", "stateless")).error).toContain("x-mcp-header");
  expect(server.received("tools/call")).toEqual([]);
  expect((await run(["check", "--era", "stateless", "--url", server.url])).stdout).toContain("[header-mark] tool it");
});

test("a task is followed and answered over HTTP", async () => {
  const server = await statelessServer({ create: createTaskServer });
  const called = await inspect(server, "call-tool", "ask", "--elicitation-reply", '{"topic":"owls"}');
  expect(textOf(called.json)).toContain("owls");
});
