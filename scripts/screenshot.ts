/** Makes docs/ui.png: a client calls a small server across a typo and its mend, and the page runs a call again. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { launchChromium } from "./chromium.ts";

const MAIN = resolve("dist/main.js");
const TOOLS = `const text = (value) => ({ content: [{ type: "text", text: value }] });
const COLOURS = { red: "#ff0000", teal: "#008080" };
server.registerTool("add", { description: "Add two numbers", inputSchema: { a: z.number(), b: z.number() } }, ({ a, b }) => text(String(a + b)));
server.registerTool("colour", { description: "Look up a colour", inputSchema: { name: z.string() } }, ({ name }) => {
  console.error("looking up", name);
  if (!COLOURS[name]) throw new Error(\`No colour is called \${name}\`);
  return text(COLOURS[name]);
});
`;
const WAVE = 'server.registerTool("wave", { description: "Wave goodbye" }, () => text("o/"));\n';

// Inside the project, so that the copy finds the SDK in node_modules.
mkdirSync(".cache", { recursive: true });
const cwd = mkdtempSync(resolve(".cache/screenshot-"));
const edit = (before: string, after: string) =>
  writeFileSync(join(cwd, "server.js"), readFileSync(join(cwd, "server.js"), "utf8").replace(before, after));
cpSync("examples/greeter", cwd, { recursive: true });
edit("await server", `${TOOLS}$&`);

const client = new Client({ name: "my-agent", version: "1.0.0" });
await client.connect(
  new StdioClientTransport({ command: process.execPath, args: [MAIN, "dev"], cwd, stderr: "ignore" }),
);
const call = (name: string, args: object) => client.callTool({ name, arguments: { ...args } });
const ui = spawn(process.execPath, [MAIN, "ui", "--no-open"], { cwd });
const [[address], browser] = await Promise.all([once(ui.stdout, "data"), launchChromium()]);
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 600 }, deviceScaleFactor: 1.5 });
  await page.goto(String(address));
  await call("greet", { name: "Ada" });
  await call("add", { a: 2, b: 3 });
  await call("colour", { name: "teal" });
  await call("colour", { name: "Red" });
  edit("if (!COLOURS[name])", "name = name.toLowercase();\n  $&");
  await call("colour", { name: "Red" });
  await page.getByText("is not a function").waitFor();
  // As long as a person would take, so that the reload is a usual one.
  await page.waitForTimeout(2000);
  edit("toLowercase", "toLowerCase");
  edit("await server", `${WAVE}$&`);
  await call("wave", {});
  await page.getByRole("option").filter({ hasText: "No colour" }).click();
  await page.getByRole("button", { name: "Run again" }).click();
  await page.getByText("the answer differs").waitFor();
  await page.getByRole("option").filter({ hasText: "#ff0000" }).waitFor();
  await page.getByText("added", { exact: true }).waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "docs/ui.png" });
} finally {
  ui.kill();
  await Promise.all([browser.close(), client.close()]);
  rmSync(cwd, { recursive: true });
}
