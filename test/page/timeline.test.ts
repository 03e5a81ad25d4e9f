import { rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { COMMAND, run, startProcess } from "../support/command.ts";
import { BROKEN, source } from "../support/project.ts";
import { startUi } from "../support/ui.ts";
import { alone, configFor, connectAgent, openTab, withAgent } from "./browser.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const SILENCE = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";

test("shows every client's calls, with reloads and the server's log between them", async () => {
  const { where, agent, page, row, rows, state, says, press, screenshot, result, shows } = await withAgent(source());
  await state("Ready");
  await page.getByText("No calls yet").waitFor();
  await screenshot("empty");
  await agent.call("echo", { city: "Oslo" });
  await agent.call("stderr", { line: "cache is cold" });
  await row("cache is cold").nth(1).waitFor();
  where.edit({ version: "two" });
  await agent.call("version");
  await run(["inspect", "call-tool", "fail", "--session", "dev"], where);
  await agent.call("notify", { method: "notifications/message", params: { level: "warning", data: "mind the gap" } });
  await row(/mind the gap.*warning$/).waitFor();
  expect((await rows()).slice(1, 7)).toEqual([
    'echo {"city":"Oslo"} → {"city":"Oslo"}',
    'stderr {"line":"cache is cold"} → said',
    "cache is cold",
    expect.stringMatching(/^server.mjs changed build \d+ms, stop \d+ms, start \d+ms$/),
    "version → two",
    "fail {} → it failed",
  ]);
  expect(await row("it failed").innerText()).toContain("terminal");
  await says("server.mjs changed");
  await says(/build \d+ms, stop \d+ms, start \d+ms/);

  await row("Oslo").click();
  await result('"city": "Oslo"');
  await page.getByText("Raw messages").click();
  await shows('"method":"tools/call"');
  await screenshot("call");
  await press("Failed");
  expect(await rows()).toEqual(["fail {} → it failed"]);
  await press("All");
  await page.getByLabel("Filter the timeline").fill("OSLO echo");
  expect(await rows()).toHaveLength(1);
});

test("shows a call while it is open", async () => {
  const { agent, row, shows, result } = await withAgent(source());
  const parked = agent.call("park");
  await row("park").click();
  await shows("still open");
  agent.send({ method: "notifications/progress", params: { progressToken: "unpark", progress: 1 } });
  await parked;
  await result("one");
});

test("shows a build, its errors and a crash, each gone by itself on the mend", async () => {
  const build = `const fs = require("fs");
    while (fs.existsSync("../hold")) fs.statSync(".");
    if (fs.readFileSync("server.mjs", "utf8").includes("typo")) process.exit(console.log("server.ts(3,1): error TS2304") ?? 2);`;
  const config = `${configFor()}[build]\ncommand = "node"\nargs = ["build.cjs"]\n`;
  const { where, page, state, says, screenshot } = await alone(source(), {
    "reloaderoo.toml": config,
    "build.cjs": build,
  });
  await state("Ready");
  where.release("hold");
  where.edit(`${source()}// typo`);
  await state("Building");
  rmSync(where.path("../hold"));
  await state("Broken");
  await says("error TS2304");
  await screenshot("broken");
  where.edit(BROKEN);
  await says("SyntaxError");
  where.edit({ version: "two" });
  await state("Ready");
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("shows images and sounds, keeps numbers' digits, and takes all that a server says as text", async () => {
  const attack = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>';
  const tools = [{ name: attack, description: attack, inputSchema: { type: "object", properties: { [attack]: {} } } }];
  const { agent, page, details, row, item, result, shows } = await withAgent(source({ tools, instructions: attack }));
  await shows(attack);
  const svg = btoa('<svg xmlns="http://www.w3.org/2000/svg" onload="top.hacked=1"/>');
  const content = [
    { type: "text", text: attack },
    { type: "image", mimeType: "image/png", data: PIXEL },
    { type: "image", mimeType: "image/svg+xml", data: svg },
    { type: "audio", mimeType: "audio/wav", data: SILENCE },
    { type: "resource", resource: { uri: "javascript:hacked=1", mimeType: "text/html", text: attack } },
  ];
  await agent.call("raw", {
    result: `{"content":${JSON.stringify(content)},"structuredContent":{"id":9007199254740993}}`,
  });
  await agent.call("stderr", { line: attack });
  await row("raw {").click();
  await result('"id": 9007199254740993');
  await result(attack);
  await expect
    .poll(() =>
      details
        .locator("img")
        .first()
        .evaluate((image) => image.naturalWidth),
    )
    .toBe(1);
  await expect.poll(() => details.locator("audio").evaluate((audio) => audio.readyState)).toBeGreaterThan(0);
  expect(await page.locator("img").count()).toBe(2);
  await item("onerror").click();
  await shows("name-characters");
  expect(await page.locator("body :is(img, script, a)").count()).toBe(0);
  expect(await page.evaluate(() => window.hacked)).toBeUndefined();
});

test("runs a call again with the difference, and repeats it after each save", async () => {
  const { where, agent, page, row, press, shows, screenshot } = await withAgent(source());
  await agent.call("version");
  await row("version").click();
  await press("Run again");
  await shows("Run again as call 2: the same answer");
  await press("Repeat after each save");
  where.edit({ version: "two" });
  await shows("Run again as call 3: the answer differs");
  expect(await page.locator(".taken, .added").allInnerTexts()).toEqual([
    expect.stringContaining("one"),
    expect.stringContaining("two"),
  ]);
  await screenshot("difference");
  await press("Repeat after each save");
  where.edit({ version: "three" });
  expect(await agent.text("version")).toBe("three");
  await row("→ three").waitFor();
  await press("Run again");
  await shows("Run again as call 5");
});

test("copies a call as a command that works, and keeps it as a test that passes", async () => {
  const { where, agent, page, row, press, shows, field } = await withAgent(source({ tools: ["echo"] }));
  const args = { text: "it's $(touch hacked) `x`\n", count: 2 };
  await agent.call("echo", args);
  await row("echo").click();
  await press("Copy as a command");
  await shows("Copied: reloaderoo inspect call-tool echo");
  const line = await page.evaluate(() => navigator.clipboard.readText());
  const shell = startProcess(
    ["bash", "-c", `ours=("$@"); reloaderoo() { "\${ours[@]}" "$@"; }; ${line}`, "-", ...COMMAND],
    where,
  );
  expect(await shell.exited, shell.stderr).toBe(0);
  expect(where.calls("echo").map(({ params }) => params.arguments)).toEqual([args, args]);

  await press("Keep as a test");
  await page.keyboard.press("Control+a");
  await page.keyboard.type("../outside.mcp.yaml\n");
  await shows("must lie in the project");
  await field("Test file").fill("echo.mcp.yaml");
  await press("Add");
  await shows("Added a test to echo.mcp.yaml");
  expect((await run(["test"], where)).stdout).toContain("1 passed");
});

test("edits a call and runs it, with a secret that the page never sees", async () => {
  const inputSchema = { type: "object", properties: { key: { type: "string" }, count: { type: "integer" } } };
  const files = { "reloaderoo.toml": `${configFor()}[env]\nAPI_KEY = "sk-very-secret-1234"\n` };
  const { where, agent, page, row, press, field, shows } = await withAgent(
    source({ tools: [{ name: "count", inputSchema }] }),
    files,
  );
  await agent.call("count", { key: "sk-very-secret-1234", count: 1 });
  await row("count").click();
  await page.getByText("Raw messages").click();
  await shows('"key":"[hidden]"');
  await press("Edit and run");
  await field("count").fill("2");
  await press("Run");
  await shows("of call 2");
  expect(where.calls("count")[1].params.arguments).toEqual({ key: "sk-very-secret-1234", count: 2 });
  expect(await page.content()).not.toContain("very-secret");
  await field("key").fill("[hidden]x");
  await press("Run");
  await shows("stands for a secret");
  expect(where.calls("count")).toHaveLength(2);
});

test("goes on when the editor's reloaderoo restarts, and when its own does", async () => {
  const { where, agent, ui, row, rows, state, says, press, screenshot } = await withAgent(source());
  await agent.call("echo", { run: "first" });
  await row("first").waitFor();
  agent.child.kill();
  await says("The session has ended");
  await screenshot("disconnected");
  const second = await connectAgent(where);
  await second.call("echo", { run: "second" });
  await row("second").waitFor();
  expect((await rows()).join()).not.toContain("first");

  await ui.stop();
  await says("reloaderoo ui has ended");
  await second.call("echo", { run: "meanwhile" });
  await startUi(where);
  await row("meanwhile").waitFor();
  second.child.kill();
  await press("Start the server here");
  await state("Ready");
});

test("hands its own server over to an editor's, and shows that editor's calls", async () => {
  const { where, row, state } = await alone(source());
  await state("Ready");
  const agent = await connectAgent(where);
  await agent.call("echo", { from: "the agent" });
  await row("the agent").waitFor();
  expect((await run(["session", "list", "--json"], where)).json).toMatchObject([{ name: "dev", owner: "client" }]);
});

test("says what to do without the token, and sends none to a stranger on its port", async () => {
  const { ui, says } = await alone(source());
  await (await openTab(ui.url.origin)).says("Open the address that reloaderoo ui prints");
  await ui.stop();
  await says("reloaderoo ui has ended");
  const seen = [];
  const stranger = createServer((request, response) => {
    seen.push(request.url + JSON.stringify(request.headers));
    response.end("proof");
  });
  stranger.listen(Number(ui.url.port), "127.0.0.1");
  await expect.poll(() => seen.length).toBeGreaterThan(1);
  stranger.close().closeAllConnections();
  expect(seen.join()).not.toContain(ui.token);
});

test("works by keyboard, in the dark, at 700 px", async () => {
  const inputSchema = { type: "object", properties: { text: { type: "string" } } };
  const options = { viewport: { width: 700, height: 850 }, colorScheme: "dark" };
  const { agent, page, row, shows, result, screenshot } = await withAgent(
    source({ tools: [{ name: "echo", inputSchema }] }),
    {},
    options,
  );
  await agent.call("echo", { text: "a long text ".repeat(30) });
  await agent.call("fail");
  await row("fail").waitFor();
  const keys = async (...all) => {
    for (const key of all) await page.keyboard.press(key);
  };
  await keys("/", "Tab", "Tab", "Tab", "Tab", "Tab", "ArrowUp", "ArrowUp");
  await shows("call 1");
  await screenshot("narrow-dark");
  await keys("Enter", "Tab", "Enter");
  await page.locator("textarea:focus").waitFor();
  await keys("Control+a", "h", "i", "Enter");
  await result('"text": "hi"');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(700);
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(22, 24, 29)");
});

test("draws only what is in view of 1,000 tools, a full journal and a 10 MB result", async () => {
  const big = { name: "big", inputSchema: { type: "object", properties: { bytes: { type: "integer" } } } };
  const tools = [big, ...Array.from({ length: 999 }, (_, index) => `tool_${index}`)];
  const { agent, page, row, item, field, press, shows, screenshot } = await withAgent(source({ tools }));
  await Promise.all(Array.from({ length: 1200 }, (_, index) => agent.call("echo", { index })));
  await row('"index":1199').waitFor();
  await item("big").click();
  await field("bytes").fill("10000000");
  await press("Run");
  await shows("of 10.0 MB shown");
  await screenshot("large");
  expect(await page.getByRole("option").count()).toBeLessThan(100);
  const download = page.waitForEvent("download");
  await press("Download");
  expect(statSync(await (await download).path()).size).toBe(10_000_000);
  await row("[cut]").click();
  await shows("too large for the journal");
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowDown");
  await shows("call 202 ");
  await Promise.all(Array.from({ length: 50 }, (_, index) => agent.call("echo", { later: index })));
  await press("↓ Latest");
  await row('"later":49').waitFor();
});
