import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import { modern, project, referenceServer, SERVER, source } from "./support/project.ts";
import { INITIALIZE, proxy, rawProxy } from "./support/raw-client.ts";
import { modernClient, sdkClient, viaProxy } from "./support/sdk-client.ts";

const OWN_TOOLS = ["restart_server", "get_server_logs", "call_server_tool"];

const EVERYTHING_ARGUMENTS = {
  echo: { message: "héllo \u2028 🦘" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-structured-content": { location: "Chicago" },
  "get-sum": { a: 1, b: 2.5 },
  "gzip-file-as-resource": { name: "a.gz", data: "data:text/plain,hello", outputType: "resource" },
  "trigger-long-running-operation": { duration: 0.3, steps: 3 },
  "trigger-sampling-request": { prompt: "Hi" },
  "simulate-research-query": { topic: "kangaroos" },
};

async function exerciseEverything(command) {
  const client = await sdkClient(command, undefined, {
    capabilities: { sampling: {}, elicitation: { form: {} }, roots: { listChanged: true } },
    prepare(each) {
      const reply = { model: "m", role: "assistant", content: { type: "text", text: "sampled" } };
      each.setRequestHandler(CreateMessageRequestSchema, () => reply);
      each.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
      each.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///project", name: "p" }] }));
    },
  });
  const attempt = (work) => work.catch((error) => ({ code: error.code, message: error.message }));
  const seen = { info: client.getServerVersion(), instructions: client.getInstructions(), calls: {}, progress: [] };
  seen.capabilities = client.getServerCapabilities();
  seen.tools = (await client.listTools()).tools.filter(({ name }) => !OWN_TOOLS.includes(name));
  for (const { name, execution } of seen.tools) {
    const params = { name, arguments: EVERYTHING_ARGUMENTS[name] ?? {} };
    if (execution?.taskSupport === "required") {
      for await (const step of client.experimental.tasks.callToolStream(params)) seen.calls[name] = step;
    } else {
      const onprogress = ({ progress }) => progress < 3 && seen.progress.push(progress);
      seen.calls[name] = await attempt(client.callTool(params, undefined, { onprogress }));
      if (name.startsWith("toggle-")) await client.callTool(params);
    }
  }
  const variables = Object.entries(JSON.parse(textOf(seen.calls["get-env"])));
  seen.calls["get-env"] = Object.fromEntries(variables.filter(([name]) => !name.startsWith("RELOADEROO_TREE_")));
  seen.resources = await client.listResources();
  seen.reads = await Promise.all(seen.resources.resources.map(({ uri }) => client.readResource({ uri })));
  seen.missing = await attempt(client.readResource({ uri: "demo://missing" }));
  seen.templates = await client.listResourceTemplates();
  seen.prompts = await client.listPrompts();
  const promptArguments = { city: "Oslo", department: "Sales", name: "David", resourceType: "Text", resourceId: "1" };
  seen.gets = await Promise.all(
    seen.prompts.prompts.map(({ name }) => client.getPrompt({ name, arguments: promptArguments })),
  );
  const ref = { type: "ref/prompt", name: "completable-prompt" };
  seen.completion = await client.complete({ ref, argument: { name: "department", value: "E" } });
  seen.rest = [
    await client.ping(),
    await client.setLoggingLevel("error"),
    await client.subscribeResource({ uri: "demo://x" }),
  ];
  return JSON.parse(
    JSON.stringify(seen)
      .replace(/\d+:\d\d:\d\d(\s[AP]M)?/g, "TIME")
      .replace(/"taskId":"\w+"/g, '"taskId":""'),
  );
}

test("everything that server-everything offers is the same through the proxy", async () => {
  const server = referenceServer("everything");
  const [direct, proxied] = await Promise.all([exerciseEverything(server), exerciseEverything(viaProxy(server))]);
  expect(textOf(direct.calls["trigger-sampling-request"])).toContain("sampled");
  expect(textOf(direct.calls["get-roots-list"])).toContain("file:///project");
  expect(direct.calls["simulate-research-query"].type).toBe("result");
  expect(direct.progress).toEqual([1, 2]);
  expect(proxied).toEqual(direct);
});

test("server-memory and server-filesystem work on both sides of a reload", async () => {
  const where = project(null, { "note.txt": "hello" });
  where.env.MEMORY_FILE_PATH = where.path("memory.jsonl");
  const memory = await sdkClient(viaProxy(referenceServer("memory")), where);
  const entities = [{ name: "Roo", entityType: "animal", observations: [] }];
  await memory.callTool({ name: "create_entities", arguments: { entities } });
  expect(textOf(await memory.callTool({ name: "restart_server" }))).toContain("unchanged");
  expect((await memory.callTool({ name: "read_graph", arguments: {} })).structuredContent.entities).toEqual(entities);

  const files = await sdkClient(viaProxy([...referenceServer("filesystem"), where.dir]), where);
  await files.listTools();
  await files.callTool({ name: "restart_server" });
  expect(textOf(await files.callTool({ name: "read_text_file", arguments: { path: where.path("note.txt") } }))).toBe(
    "hello",
  );
  expect([...memory.errors, ...files.errors]).toEqual([]);
});

test("a stateless client gets the server's identity, progress and requests for input", async () => {
  const client = await modernClient(viaProxy(SERVER), project(modern({ legacy: "reject" })), {
    capabilities: { elicitation: { form: {} } },
    prepare: (each) =>
      each.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { sure: true } })),
  });
  expect(client.getServerVersion()).toMatchObject({ name: "modern", version: "one" });
  expect(client.getInstructions()).toBe("Be modern.");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["add", ...OWN_TOOLS]),
  );
  expect(textOf(await client.callTool({ name: "confirm" }))).toContain('"sure":true');
});

test.each(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])(
  "%s is agreed with the server itself",
  async (protocolVersion) => {
    const where = project(source({ capabilities: { prompts: {}, experimental: { x: {} } }, tools: null }));
    const client = await rawProxy(where).initialize({ protocolVersion });
    expect(client.greeting).toEqual({
      protocolVersion,
      capabilities: { prompts: { listChanged: true }, experimental: { x: {} }, tools: { listChanged: true } },
      serverInfo: { name: "scripted", version: "one" },
      instructions: "Be brief.",
    });
    expect(await client.toolNames()).toEqual(OWN_TOOLS);
  },
);

test("bytes pass unchanged both ways, 64-bit integers included", async () => {
  const client = await proxy(project());
  const line =
    '{ "id":"a", "jsonrpc":"2.0","method":"tools/call","params":{"name":"line","arguments":{"n":9007199254740993,"é":1.0}}}';
  client.write(`${line}\n`);
  expect(textOf((await client.next(({ id }) => id === "a")).result)).toBe(line);
  const result = '{ "n": 9007199254740993, "s":"\\u00e9" }';
  await client.call("raw", { result }, 50);
  expect(client.lines.at(-1)).toBe(`{"jsonrpc":"2.0","id":50,"result":${result}}`);

  client.write('{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"get_server_logs"}}\n');
  await client.next(({ id }) => id > 2 ** 52);
  expect(client.lines.at(-1)).toContain('"id":9007199254740993,');
});

test("unknown methods, error data and notifications pass", async () => {
  const where = project(source({ on: { "acme/spin": { spun: true } } }));
  const client = await proxy(where);
  expect((await client.request("acme/spin")).result).toEqual({ spun: true });
  expect((await client.request("acme/other")).error).toEqual({
    code: -32601,
    message: "Method not found",
    data: { method: "acme/other" },
  });
  client.send({ method: "acme/up", params: { n: 1 } });
  await client.call("notify", { method: "acme/down", params: { n: 2 } });
  expect(where.received("acme/up")).toMatchObject([{ params: { n: 1 } }]);
  expect(client.messages).toContainEqual({ jsonrpc: "2.0", method: "acme/down", params: { n: 2 } });
});

test("progress and cancellation pass, and a call has no time limit", async () => {
  const where = project();
  const client = await proxy(where, ["-t", "1000", "--drain-timeout", "0", "-d", "0"]);
  // Elapsed time is what is tested: the call outlasts each of these limits.
  const params = { name: "ticks", arguments: { steps: 3, ms: 450 }, _meta: { progressToken: 0 } };
  expect(textOf((await client.request("tools/call", params)).result)).toBe("done");
  expect(client.notifications("progress").map(({ params }) => params)).toEqual(
    [1, 2, 3].map((progress) => ({ progressToken: 0, progress })),
  );
  void client.call("hang", {}, "slow");
  client.send({ method: "notifications/cancelled", params: { requestId: "slow", reason: "bored" } });
  await client.restart();
  expect(where.received("notifications/cancelled")).toMatchObject([{ params: { requestId: "slow", reason: "bored" } }]);
  expect(client.messages.filter(({ id }) => id === "slow")).toEqual([]);
});

test("own tools are on the first page only, and cursors keep working", async () => {
  const tools = Array.from({ length: 14 }, (_, index) => `t${index}`);
  const client = await proxy(project(source({ tools, pageSize: 8 })));
  const first = (await client.request("tools/list")).result;
  const second = (await client.request("tools/list", { cursor: first.nextCursor })).result;
  expect(first.tools.map(({ name }) => name)).toEqual([...tools.slice(0, 8), ...OWN_TOOLS]);
  expect(second.tools.map(({ name }) => name)).toEqual(tools.slice(8));
});

test("a batch gets one array of answers, own tools included", async () => {
  const client = await rawProxy(project()).initialize({ protocolVersion: "2025-03-26" });
  const call = (id, name) => ({ jsonrpc: "2.0", id, method: "tools/call", params: { name } });
  client.write(
    `${JSON.stringify([call("a", "version"), { jsonrpc: "2.0", method: "x" }, call("b", "get_server_logs"), 5])}\n`,
  );
  const answers = await client.next(Array.isArray);
  expect(answers.map(({ id }) => id).sort()).toEqual(["a", "b", null]);
  expect(textOf(answers.find(({ id }) => id === "a").result)).toBe("one");
});

test("a server's requests never repeat an id, and open ones are cancelled with their server", async () => {
  const where = project();
  const client = await proxy(where);
  const ask = (n) =>
    client.call("ask", { method: "sampling/createMessage", params: { n, _meta: { progressToken: 0 } } });
  const abandoned = ask(1);
  const first = await client.next(({ params }) => params?.n === 1);
  await client.restart({ force: true });
  expect(textOf(await abandoned)).toContain("interrupted by a reload");
  expect(client.notifications("cancelled")).toMatchObject([{ params: { requestId: first.id } }]);

  const answered = ask(2);
  const second = await client.next(({ params }) => params?.n === 2);
  expect(second.id).not.toBe(first.id);
  for (const [{ id, params }, progress] of [
    [first, 1],
    [second, 2],
  ]) {
    client.send({ method: "notifications/progress", params: { ...params._meta, progress } });
    client.send({ id, result: { progress } });
  }
  expect(JSON.parse(textOf(await answered))).toEqual({ jsonrpc: "2.0", id: 0, result: { progress: 2 } });
  expect(where.received("notifications/progress")).toMatchObject([{ params: { progressToken: 0, progress: 2 } }]);
});

test("a positive ttlMs becomes 0, and cacheScope stays", async () => {
  const client = rawProxy(project(source({ era: "stateless", resources: ["a://b"] })), [], { stateless: true });
  for (const method of ["server/discover", "tools/list", "resources/list", "resources/read"]) {
    expect((await client.request(method, { uri: "a://b" })).result).toMatchObject({ ttlMs: 0, cacheScope: "public" });
  }
});

test("stray stdout goes to stderr with a hint, even when it runs into an answer", async () => {
  const client = await proxy(project(source({}, { before: 'console.log("Welcome!");' })));
  expect(await client.text("stdout", { output: '{"level":30,"id":2,"method":"GET"}\n' })).toBe("said");
  expect(await client.text("stdout", { output: "loading {1 of 2}..." })).toBe("said");
  expect(client.messages.map(({ id }) => id)).toEqual([1, 2, 3]);
  await client.logged(/Welcome![\s\S]*not JSON-RPC[\s\S]*"level":30[\s\S]*loading \{1 of 2\}\.\.\.\n/);
});

test("a malformed client line gets an error and the connection lives", async () => {
  const client = await proxy(project());
  client.write('{"jsonrpc":"2.0","id":1,\n\n \r\n{"id":"x","method":"ping"}\n[]\n');
  expect(await client.text("version")).toBe("one");
  expect(client.messages.filter(({ error }) => error).map(({ id, error }) => [id, error.code])).toEqual([
    [null, -32700],
    ["x", -32600],
    [null, -32600],
  ]);
});

test("32 MiB pass whole, and a message over the limit fails alone", async () => {
  const roomy = await proxy(project());
  expect((await roomy.text("big", { bytes: 32 << 20 })).length).toBe(32 << 20);
  const tight = await proxy(project(), ["--max-message-size", "1"]);
  expect(await tight.text("big", { bytes: 2 << 20 })).toMatch(
    /answer is 2 MiB, over the limit of 1 MiB[\s\S]*--max-message-size/,
  );
  expect((await tight.call("echo", { text: "x".repeat(2 << 20) })).error.message).toContain("--max-message-size");
  expect(await tight.text("version")).toBe("one");
});

test("requests piped in ahead of the end of input are answered", async () => {
  const input = [
    { id: 1, method: "initialize", params: INITIALIZE },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "version" } },
  ].map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }));
  const { code, stdout } = await run(["--", ...SERVER], project(source({ strict: true })), { input: input.join("\n") });
  expect(textOf(JSON.parse(stdout.trim().split("\n")[1]).result)).toBe("one");
  expect(code).toBe(0);
});
