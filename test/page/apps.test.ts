import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { project, referenceServer, source } from "../support/project.ts";
import { startUi } from "../support/ui.ts";
import { alone, openTab, withAgent } from "./browser.ts";

const appServer = (csp = undefined) => source({ csp }, { fixture: "app-server" });

/** An app with no SDK. `ask` sends a request to its host, and `code` runs once it has the tool's result. */
const view = (title, code = "") => `<!doctype html><h1>${title}</h1><p id="result"></p><p id="out"></p><script>
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
const waiting = [];
const ask = (method, params) => new Promise((resolve) => send({ id: waiting.push(resolve), method, params }));
addEventListener("message", async ({ data }) => {
  if (!data.method) return waiting[data.id - 1](data);
  if (data.method !== "ui/notifications/tool-result") return;
  result.textContent = data.params.content[0].text;
  ${code}
});
ask("ui/initialize", { appInfo: { name: "view", version: "1" }, appCapabilities: {}, protocolVersion: "2026-01-26" })
  .then(() => send({ method: "ui/notifications/initialized" }));
</script>`;

async function official(name) {
  const tab = await openTab((await startUi(project(null), ["--", ...referenceServer(name), "--stdio"])).url);
  await tab.item("get-").first().click();
  await tab.press("Run");
  return { ...tab, app: tab.page.frameLocator("iframe") };
}

test("shows the official basic app, whose button calls its tool", async () => {
  const { app, row, screenshot } = await official("basic-vanillajs");
  await app.getByText(/\d{4}-\d\d-\d\dT/).waitFor();
  await app.getByRole("button", { name: "Get Server Time" }).click();
  await row("get-time").nth(1).waitFor();
  await screenshot("app-basic");
});

test("shows the official budget app", async () => {
  const { app, screenshot } = await official("budget-allocator");
  await app.getByText("Marketing").first().waitFor();
  await screenshot("app-budget");
});

test("shows the app of an agent's call, and refreshes it after a save with no new call", async () => {
  const { where, agent, page, row, rows } = await withAgent(appServer(), { "view.html": view("First") });
  await agent.call("show");
  await row("show").click();
  const app = page.frameLocator("iframe");
  await app.getByText("shown").waitFor();
  where.write("view.html", view("Second"));
  await app.getByText("Second").waitFor();
  await app.getByText("shown").waitFor();
  expect((await rows()).filter((text) => text.includes("→"))).toEqual(["show → shown"]);
});

test("an app reaches neither the token nor the page, and only the domains that it declares", async () => {
  const seen = [];
  const other = createServer((request, response) => {
    seen.push(request.url);
    response.setHeader("access-control-allow-origin", "*").end();
  });
  await once(other.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => other.close().closeAllConnections());
  const origin = `http://127.0.0.1:${other.address().port}`;
  const tries = `const tried = {};
  for (const [name, work] of Object.entries({
    page: () => parent.document.title,
    token: () => parent.sessionStorage.token,
    storage: () => sessionStorage.token,
    address: () => parent.location.href,
    navigation: () => { top.location = "${origin}/top"; },
    operation: () => fetch(location.href.replace(/frame.*/, "operations/restart"), { method: "POST" }),
    undeclared: () => fetch("${origin}/undeclared"),
    declared: () => fetch("${origin}/declared/data").then(({ status }) => status),
    secret: () => ask("tools/call", { name: "secret" }).then(({ error }) => error.message),
    referrer: () => document.referrer,
  })) tried[name] = await (async () => work())().catch(() => "refused");
  out.textContent = JSON.stringify(tried);`;
  const csp = { connectDomains: [`${origin}/declared/`, "x; connect-src *", "*"] };
  const { page, item, press } = await alone(appServer(csp), { "view.html": view("Probe", tries) });
  await item("show").click();
  await press("Run");
  const tried = JSON.parse(await page.frameLocator("iframe").getByText("referrer").innerText());
  expect(tried).toEqual({
    ...{ page: "refused", token: "refused", storage: "refused", address: "refused", navigation: "refused" },
    ...{ operation: "refused", undeclared: "refused", declared: 200, referrer: "" },
    secret: expect.stringContaining("only for the model"),
  });
  expect(seen).toEqual(["/declared/data"]);
});
