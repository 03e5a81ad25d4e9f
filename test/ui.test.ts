import { once } from "node:events";
import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { run, start } from "./support/command.ts";
import { expectGone, freePort, project, SERVER, source } from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";
import { sessionsIn } from "./support/sessions.ts";
import { startUi } from "./support/ui.ts";

const NAMED = ["--", ...SERVER];
const version = async (ui) =>
  (await ui.ask("run", { method: "tools/call", name: "version" })).done.outcome.result.content[0].text;

/** `fetch` would not send a `Host` of our choice. */
async function statusOf({ url }, method, path, headers) {
  const [response] = await once(
    request(new URL(path, url), { method, headers }).end(method === "POST" ? "{}" : undefined),
    "response",
  );
  return response.resume().statusCode;
}

function addressFile(where) {
  const folder = join(where.env.XDG_CACHE_HOME, "reloaderoo/pages");
  return join(folder, readdirSync(folder)[0]);
}

test("starts the named server, watches its folder, and leaves nothing behind", async () => {
  const where = project();
  const ui = await startUi(where, NAMED);
  expect(await version(ui)).toBe("one");
  where.edit({ version: "two" });
  expect(await version(ui)).toBe("two");
  expect(await sessionsIn(where, "ui").text("version")).toBe("two");
  expect(await ui.stop()).toBe(0);
  await expectGone(where.starts().map(({ pid }) => pid));
  expect((await run(["session", "list"], where)).stdout).toBe("No sessions\n");
});

test("joins a session from a folder beneath it, and leaves it running", async () => {
  const where = project(source(), { "package.json": "{}", "sub/file": "" });
  const session = sessionsIn(where, "api");
  const pid = await session.open();
  const ui = await startUi({ ...where, dir: where.path("sub") }, ["--session", "api"]);
  expect((await ui.ask("changes")).done.rows).toContainEqual(expect.objectContaining({ kind: "call", answer: pid }));
  await ui.stop();
  expect(await session.text("pid")).toBe(pid);
});

test("reaches a URL in a client's config file, and hides that entry's secret", async () => {
  const where = project();
  const port = await freePort();
  const server = start(["--listen", String(port), ...NAMED], where, { RELOADEROO_LISTEN_TOKEN: "very-secret-token" });
  await expect.poll(() => server.stderr).toContain("Listening");
  const entry = { url: `http://127.0.0.1:${port}/mcp`, headers: { Authorization: "Bearer very-secret-token" } };
  where.write("mcp.json", JSON.stringify({ mcpServers: { remote: entry } }));
  const ui = await startUi(where, ["--config", "mcp.json"]);
  expect(await version(ui)).toBe("one");
  await ui.ask("run", { method: "tools/call", name: "echo", arguments: { "very-secret-token": "very-secret-token" } });
  const { entry: shown, command } = (await ui.ask("call", { number: 2 })).done;
  expect([shown.arguments, command]).toEqual([{ "[hidden]": "[hidden]" }, "reloaderoo session replay ui 2"]);
  await ui.ask("run", { method: "tools/call", name: "echo", arguments: shown.arguments, editOf: 2 });
  expect(where.calls("echo")[1].params.arguments).toEqual({ "very-secret-token": "very-secret-token" });
  expect(await sessionsIn(where, "ui").text("version", "--config", "mcp.json")).toBe("one");
});

test("a call that is nested too deeply to read does not stop the timeline", async () => {
  const where = project(source(), {
    "reloaderoo.toml": '[run]\ncommand = "node"\nargs = ["server.mjs"]\n[env]\nKEY = "very-secret"',
  });
  const agent = await rawClient(start(["dev"], where)).initialize();
  await agent.call("raw", { result: `{"content":[],"deep":${"[".repeat(20_000)}${"]".repeat(20_000)}}` });
  await agent.call("version");
  const { rows } = (await (await startUi(where)).ask("changes")).done;
  expect(rows.filter(({ kind }) => kind === "call").map(({ answer }) => answer)).toEqual(["[cut]", "one"]);
  expect(await agent.text("get_server_logs")).toContain("#2");
});

test("says why it cannot start", async () => {
  const where = project();
  expect(await run(["ui", "--no-open"], where)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("reloaderoo init"),
  });
  await sessionsIn(where, "api").open();
  const other = await run(["ui", "--no-open", "--session", "api", "--", "node", "other.js"], where);
  expect(other).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("a different command") });
  const { url } = await startUi(where, ["--session", "api"]);
  const held = await run(["ui", "--no-open", "--session", "api", "--port", url.port], where);
  expect(held).toMatchObject({ code: 1, stderr: expect.stringContaining(`Cannot listen on port ${url.port}`) });
});

test("takes operations only with its token, from its own origin and host", async () => {
  const where = project();
  const ui = await startUi(where, NAMED);
  const authorization = `Bearer ${ui.token}`;
  const restart = (headers, method = "POST") => statusOf(ui, method, "/operations/restart", headers);
  expect(ui.url.hostname).toBe("127.0.0.1");
  expect(await restart({})).toBe(401);
  expect(await restart({ authorization: `${authorization}x` })).toBe(401);
  for (const origin of ["https://example.com", "null", "http://127.0.0.1:1"]) {
    expect(await restart({ authorization, origin })).toBe(403);
    expect(await restart({ origin }, "OPTIONS")).toBe(403);
  }
  expect(await restart({ authorization, host: "example.com" })).toBe(403);
  expect(await statusOf(ui, "GET", "/", { host: "example.com" })).toBe(403);
  expect(await restart({ authorization }, "GET")).toBe(404);
  expect(await restart({ authorization, "content-length": 2 ** 40 })).toBe(413);
  expect((await ui.ask("constructor")).error).toBe("Unknown operation 'constructor'");
  await version(ui);
  expect(where.starts()).toHaveLength(1);
  expect(await (await fetch(new URL("/", ui.url))).text()).not.toContain(ui.token);
});

test.skipIf(process.platform === "win32")("opens the browser with a code that works once", async () => {
  const where = project();
  where.write("../browser", '#!/bin/sh\necho "$1" > ../draft && mv ../draft ../opened\n', 0o755);
  const ui = await startUi(where, NAMED, { opens: true, env: { BROWSER: where.path("../browser") } });
  await expect.poll(() => existsSync(where.path("../opened"))).toBe(true);
  const opened = where.read("../opened").trim();
  expect(opened).not.toContain(ui.token);
  const exchange = (code) => fetch(new URL(`/token?${code}`, ui.url));
  expect((await exchange("")).status).toBe(404);
  expect(await (await exchange(opened.split("#code=")[1])).text()).toBe(ui.token);
  for (const code of [opened.split("#code=")[1], "", "undefined"]) expect((await exchange(code)).status).toBe(404);
});

test("keeps its address between runs, in a private file, and gives another port another token", async () => {
  const where = project();
  const runOnce = async (...flags) => {
    const ui = await startUi(where, [...flags, ...NAMED]);
    await ui.stop();
    return ui;
  };
  const first = await runOnce();
  if (process.platform !== "win32") expect(statSync(addressFile(where)).mode & 0o077).toBe(0);
  expect((await runOnce()).url.href).toBe(first.url.href);
  const stranger = createServer().listen(Number(first.url.port), "127.0.0.1");
  onTestFinished(() => stranger.close());
  await once(stranger, "listening");
  const moved = await runOnce();
  expect(moved.url.port).not.toBe(first.url.port);
  expect(moved.token).not.toBe(first.token);
  const port = await freePort();
  expect((await runOnce("--port", String(port))).url.port).toBe(String(port));
  for (const text of [
    "{",
    JSON.stringify({ format: 1, port, token: "" }),
    JSON.stringify({ format: 1, port: -1, token: first.token }),
  ]) {
    writeFileSync(addressFile(where), text);
    const { token } = await runOnce();
    expect(token).toMatch(/^[\w-]{32}$/);
    expect(token).not.toBe(first.token);
  }
});

test("a tab that has stopped reading holds up neither calls nor reloads", async () => {
  const where = project();
  const agent = await rawClient(start(["--session", "dev", "--watch", ".", ...NAMED], where)).initialize();
  const ui = await startUi(where);
  const body = JSON.stringify({ method: "tools/call", name: "big", arguments: { bytes: 20_000_000 } });
  const tab = connect(Number(ui.url.port), "127.0.0.1").pause();
  onTestFinished(() => tab.destroy());
  tab.write(`POST /operations/run HTTP/1.1\r\nhost: ${ui.url.host}\r\nauthorization: Bearer ${ui.token}\r\n`);
  tab.write(`content-length: ${body.length}\r\n\r\n${body}`);
  await where.reached("big");
  await Promise.all(Array.from({ length: 2000 }, () => agent.call("version")));
  where.edit({ version: "two" });
  expect(await agent.text("version")).toBe("two");
  const { rows } = (await ui.ask("changes")).done;
  expect(rows.filter(({ kind }) => kind === "call")).toHaveLength(1000);
});

test("its flags reach the watcher and the page's calls", async () => {
  const where = project(source(), { "data.txt": "" });
  const flags = ["--watch", "data.txt", "--timeout", "3000", "--meta", '{"trace":"t1"}', "--root", "file:///r"];
  const more = ["--capabilities", '{"experimental":{"x":{}}}', "--sampling-reply", "canned"];
  const ui = await startUi(where, [...flags, ...more, ...NAMED]);
  const call = (name, args) => ui.ask("run", { method: "tools/call", name, arguments: args });
  expect(JSON.stringify(await call("ask", { method: "roots/list" }))).toContain("file:///r");
  expect(JSON.stringify(await call("ask", { method: "sampling/createMessage" }))).toContain("canned");
  expect(where.calls("ask")[0].params._meta.trace).toBe("t1");
  expect(where.received("initialize")[0].params.capabilities.experimental).toEqual({ x: {} });
  expect((await call("hang")).error).toContain("timed out after 3000ms");
  where.write("data.txt", "new");
  await version(ui);
  expect(where.starts()).toHaveLength(2);
});
