import { createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { run, start, textOf } from "./support/command.ts";
import { ON_PORT, plainHttp, runServer, served, URL_FLAG } from "./support/http.ts";
import { BROKEN, expectGone, freePort, NODE, project, SERVER } from "./support/project.ts";
import { ENVELOPE, proxy, rawClient, rawProxy } from "./support/raw-client.ts";
import { modernClient, viaProxy } from "./support/sdk-client.ts";
import { sessionsIn } from "./support/sessions.ts";

const WATCH = ["--watch", "server.mjs"];
const onPort = (port) => ["--url", `http://127.0.0.1:${port}/mcp`];

async function connected(kind, where, flags, command = ON_PORT) {
  const client = rawProxy(where, flags, { command, stateless: kind === "stateless" });
  return kind === "stateless" ? client : client.initialize();
}

describe.each(["sessions", "sessionless", "sse", "stateless"])("a server of the kind %s", (kind) => {
  test("answers with each save's code, or with the reason why not", async () => {
    const where = project(served({ kind }));
    const client = await connected(kind, where, [...URL_FLAG, ...WATCH]);
    expect(await client.text("version"), client.stderr).toBe("one");
    for (const version of ["two", "three"]) {
      where.edit(served({ kind, version }));
      expect(await client.text("version")).toBe(version);
    }
    // Our streams were closed first, or it could not have ended in good order.
    expect(where.journal().filter(({ event }) => event === "closed")).toHaveLength(2);
    where.edit(BROKEN);
    expect(await client.text("version")).toContain("SyntaxError");
    where.edit(served({ kind, extraTool: "fresh" }));
    expect(await client.text("fresh")).toBe("fresh");
    expect(await client.text("get_server_logs")).toContain("[stdout] a line on stdout");
    expect(client.stderr).not.toMatch(/not JSON-RPC|No hook reports|internal error/);
  });

  test("lets an open call finish before a reload, and explains a crash", async () => {
    const where = project(served({ kind }));
    const client = await connected(kind, where, [...URL_FLAG, "--restart-delay", "0"]);
    const waiting = client.text("wait");
    await where.reached("wait");
    const restarted = client.restart();
    await client.logged(/a restart was requested/);
    where.release("wait");
    expect(await waiting).toBe("waited");
    await restarted;
    expect(await client.text("crash")).toContain("exited with code 7");
    expect(await client.text("version")).toBe("one");
    expect(where.calls("crash")).toHaveLength(1);
  });

  test("that something else runs may go and return, and no call is lost or sent twice", async () => {
    const [where, port] = [project(served({ kind })), await freePort()];
    const first = await runServer(where, port);
    const client = await connected(kind, where, onPort(port), []);
    const cut = client.call("wait");
    await where.reached("wait");
    await first.kill();
    expect((await cut).isError).toBe(true);
    const held = [client.text("count"), client.text("count")];
    await client.logged(/connection refused/);
    where.edit(served({ kind, version: "two" }));
    await runServer(where, port);
    expect((await Promise.all(held)).sort()).toEqual(["1", "2"]);
    expect([await client.text("version"), where.calls("wait").length]).toEqual(["two", 1]);
  });
});

test("a new server gets the handshake, the log level and the subscriptions, and the client is told", async () => {
  const where = project(served());
  const client = await proxy(where, URL_FLAG, { command: ON_PORT });
  await client.request("logging/setLevel", { level: "error" });
  await client.request("resources/subscribe", { uri: "note://one" });
  where.edit(served({ extraTool: "fresh" }));
  expect(await client.restart()).toContain("Added tool fresh");
  const pid = Number(await client.text("pid"));
  const methods = where.journal().flatMap((entry) => (entry.pid === pid && entry.method) || []);
  expect(methods.slice(0, 2)).toEqual(["initialize", "notifications/initialized"]);
  expect(methods).toEqual(expect.arrayContaining(["logging/setLevel", "resources/subscribe"]));
  expect(client.notifications("tools/list_changed")).toHaveLength(1);
  expect(client.notifications("resources/updated")).toHaveLength(1);
});

test("progress and the server's own requests reach the client", async () => {
  const client = await proxy(project(served()), URL_FLAG, { command: ON_PORT });
  await client.request("tools/call", { name: "steps", _meta: { progressToken: "p" } });
  expect(client.notifications("progress")).toMatchObject([{ params: { progressToken: "p" } }]);
  const sampled = client.text("sample");
  const { id } = await client.next(({ method }) => method === "sampling/createMessage");
  client.send({ id, result: { role: "assistant", model: "m", content: { type: "text", text: "Hello" } } });
  expect(await sampled).toBe("Hello");
});

test("a stateless client's listen outlasts a reload", async () => {
  const where = project(served({ kind: "stateless" }));
  const lists = [];
  const listChanged = { tools: { debounceMs: 0, onChanged: (_, tools) => lists.push(tools.map(({ name }) => name)) } };
  const client = await modernClient(viaProxy(ON_PORT, [...URL_FLAG, ...WATCH]), where, { listChanged });
  for (const extraTool of ["second", "third"]) {
    where.edit(served({ kind: "stateless", extraTool }));
    await expect.poll(() => lists.at(-1)).toContain(extraTool);
  }
  expect(client.errors).toEqual([]);
});

test("the hook tells an HTTP server's reads from its writes, and its spare answers a save", async () => {
  const config = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\nurl = "http://127.0.0.1:{port}/mcp"\n`;
  const where = project(served(), { "reloaderoo.toml": `${config}[env]\nPORT = "{port}"\n`, "template.txt": "old" });
  const client = await rawClient(start(["dev", "--no-session"], where)).initialize();
  await client.call("store");
  expect([await client.text("template"), await client.text("count")]).toEqual(["old", "2"]);
  await client.logged(/spare is ready/);
  where.write("template.txt", "new");
  expect(await client.text("count")).toBe("1");
  expect(client.stderr).toContain("Starting from the warm spare");
  expect((await run(["inspect", "call-tool", "template"], where)).json.content[0].text).toBe("new");
});

test("a request that takes the id of one just cancelled gets its answer", async () => {
  const where = project(plainHttp());
  const client = await connected("stateless", where, URL_FLAG);
  const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
  const call = (name) => line({ id: "same", method: "tools/call", params: { name, _meta: ENVELOPE } });
  let output = "";
  client.child.stdout.on("data", (chunk) => (output += chunk));
  client.child.stdin.write(call("hang"));
  await where.reached("hang");
  const cancel = line({ method: "notifications/cancelled", params: { requestId: "same", _meta: ENVELOPE } });
  client.child.stdin.write(cancel + call("version"));
  await expect.poll(() => output).toMatch(/"id":"same".*"one"/);
});

test("a dropped connection fails its call alone, and a forgotten session is opened again unnoticed", async () => {
  const where = project(served());
  const client = await proxy(where, URL_FLAG, { command: ON_PORT });
  const session = await client.text("session");
  expect(await client.text("drop")).toContain("It may have run, so it was not sent again");
  expect([await client.text("session"), where.calls("drop").length]).toEqual([session, 1]);
  await client.call("forget");
  expect(await Promise.all([client.text("count"), client.text("version")])).toEqual(["1", "one"]);
  expect(await client.text("session")).not.toBe(session);
  expect(where.starts()).toHaveLength(1);
});

describe("with no command", () => {
  test("a call waits up to the restart limit, and a later one finds the server", async () => {
    const [where, port] = [project(served()), await freePort()];
    const client = await proxy(where, [...onPort(port), "--restart-timeout", "1000"], { command: [] });
    expect(client.greeting.instructions).toContain("connection refused");
    expect(await client.text("version")).toMatch(/was not sent.*connection refused/);
    expect(textOf(await client.call("restart_server"))).toContain("connection refused");
    await runServer(where, port);
    await client.next(({ method }) => method === "notifications/tools/list_changed");
    expect(await client.text("version")).toBe("one");
    client.child.stdin.end();
    await client.exited;
    // A list that we had asked for may arrive after it, on another connection.
    expect(where.journal().filter(({ verb }) => verb === "DELETE")).toHaveLength(1);
  });

  test("--header is sent, a refusal is explained, and the token stays out of the log", async () => {
    const [where, port] = [project(served({ token: "s3cret-t0ken" })), await freePort()];
    await runServer(where, port);
    const without = await proxy(where, onPort(port), { command: [] });
    expect(await without.text("version")).toMatch(/HTTP 401.*auth login/s);
    const header = ["--header", "Authorization: Bearer s3cret-t0ken", "--debug"];
    const client = await proxy(where, [...onPort(port), ...header], { command: [] });
    expect(await client.text("version")).toBe("one");
    expect(client.stderr).not.toContain("s3cret-t0ken");
  });

  test.each([
    [URL_FLAG, "{port} in the URL needs a command"],
    [[...onPort(1), ...WATCH], "--watch needs the server's command"],
    [["--url", "ftp://x"], "Invalid URL"],
    [["--header", "A: b", "--", NODE], "--header needs a server with a URL"],
  ])("%j is refused", async (args, message) => {
    expect(await run(args, project())).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });
});

describe("a port that something else holds", () => {
  async function stranger(port) {
    const heard = [];
    const server = createServer((socket) =>
      socket.on("error", () => {}).on("data", (data) => heard.push(String(data))),
    );
    await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
    onTestFinished(() => server.close());
    return { heard, close: () => new Promise((resolve) => server.close(resolve)) };
  }

  test("is an error until it is free, and the holder hears nothing", async () => {
    const [where, port] = [project(served()), await freePort()];
    const { heard, close } = await stranger(port);
    const client = await proxy(where, [...onPort(port), "--no-auto-restart"], { command: ON_PORT });
    expect(await client.text("version")).toContain(`Port ${port} is held by another process`);
    expect((await run(["inspect", "ping", ...onPort(port), "--", ...ON_PORT], where)).error).toContain("is held");
    expect([heard, where.starts()]).toEqual([[], []]);
    await close();
    await client.restart();
    expect(await client.text("version")).toBe("one");
  });

  test.runIf(process.platform === "linux")("also when it is taken while the server starts", async () => {
    const [where, port] = [project(served({ waitsFor: "never" })), await freePort()];
    const client = rawProxy(where, [...onPort(port), "--no-auto-restart"], { command: ON_PORT });
    await expect.poll(() => where.starts()).toHaveLength(1);
    const { heard } = await stranger(port);
    await client.initialize();
    expect(await client.text("version")).toContain(`held by another process (PID ${process.pid})`);
    expect(heard).toEqual([]);
  });
});

test("a server that listens elsewhere, or at another path, is explained", async () => {
  const where = project(served());
  const client = await proxy(where, [...URL_FLAG, "--restart-timeout", "1000"], { command: [...SERVER, "0"] });
  expect(await client.text("restart_server")).toContain("Nothing listens at http://127.0.0.1:");
  const other = await proxy(project(served({ path: "/other" })), URL_FLAG, { command: ON_PORT });
  expect(await other.text("version")).toMatch(/HTTP 404.*Check the URL's path/s);
});

test("inspect, check and a session start the server for a URL, and leave nothing running", async () => {
  const where = project(served());
  const server = [...URL_FLAG, "--", ...ON_PORT];
  expect(textOf((await run(["inspect", "call-tool", "version", ...server], where)).json)).toBe("one");
  expect((await run(["check", "--json", ...server], where)).json.ok).toBe(true);
  await expectGone(where.starts().map(({ pid }) => pid));
  const { text } = sessionsIn(where);
  const count = (...args) => text("count", ...args);
  expect([await count(...WATCH, ...server), await count()]).toEqual(["1", "2"]);
  where.edit(served({ version: "two" }));
  expect(await count()).toBe("1");
  where.edit(BROKEN);
  expect((await run(["inspect", "ping", ...server], where)).error).toMatch(/exited with code 1.*SyntaxError/s);
});
