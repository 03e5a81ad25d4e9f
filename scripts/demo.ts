/** Edits, breaks and mends a copy of the example server while one client stays connected, then keeps a call as a test. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const MAIN = join(ROOT, "dist", "main.js");
const COLUMNS = 104;
const ADD_TOOL = `server.registerTool("wave", { description: "Wave goodbye" }, () => ({
  content: [{ type: "text", text: "o/" }],
}));

`;

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, cyan: 36 };
const inColor = !process.env.NO_COLOR && (process.stdout.isTTY || Boolean(process.env.FORCE_COLOR));
const paint = (style: keyof typeof STYLES, text: string) => (inColor ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);

// Inside the project, so that the copy finds the SDK in node_modules.
mkdirSync(join(ROOT, ".cache"), { recursive: true });
const folder = realpathSync(mkdtempSync(join(ROOT, ".cache", "demo-")));
const serverFile = join(folder, "server.js");
const client = new Client({ name: "demo", version: "1.0.0" });

function step(title: string): void {
  console.log(`\n${paint("bold", title)}`);
}

function edit(before: string, after: string): void {
  const source = readFileSync(serverFile, "utf8");
  assert(source.includes(before), `The example no longer contains: ${before}`);
  writeFileSync(serverFile, source.replace(before, after));
}

/** Prints an answer beside its request, with relative paths and without blank lines or Node's own stack frames. */
function show(request: string, answer: string, isError = false): void {
  const label = `  ${request.padEnd(16)} `;
  const wordsThatFit = new RegExp(`.{1,${COLUMNS - label.length}}(?: |$)|\\S+`, "g");
  const lines = answer
    .replaceAll(`${pathToFileURL(folder).href}/`, "")
    .replaceAll(folder + sep, "")
    .split(/\r?\n/)
    .filter((line) => line.trim() && !/^\s+at .*node:internal|^Node\.js v/.test(line))
    .flatMap((line) => line.match(wordsThatFit) ?? [])
    .map((line) => paint(isError ? "red" : "green", line.trimEnd()));
  console.log(paint("cyan", label) + lines.join(`\n${" ".repeat(label.length)}`));
}

async function call(name: string, input: Record<string, string>, expected: { text: RegExp; isError?: true }) {
  const { content, isError = false } = CallToolResultSchema.parse(await client.callTool({ name, arguments: input }));
  const text = content.map((item) => (item.type === "text" ? item.text : "")).join("\n");
  show([name, ...Object.entries(input).map((pair) => pair.join("="))].join(" "), text, isError);
  assert.equal(isError, expected.isError ?? false, `${name} should have ${isError ? "succeeded" : "failed"}`);
  assert.match(text, expected.text);
}

async function listTools(expected: string[]): Promise<void> {
  const names = (await client.listTools()).tools.map(({ name }) => name);
  show("tools/list", names.join(", "));
  for (const name of expected) assert(names.includes(name), `${name} should have been listed`);
}

/** Runs reloaderoo in the project's folder, as from a second terminal. An exit code other than 0 throws. */
function terminal(commandLine: string, expected: RegExp): void {
  const env = { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined };
  const output = execFileSync(process.execPath, [MAIN, ...commandLine.split(" ")], {
    cwd: folder,
    env,
    encoding: "utf8",
  });
  console.log(paint("cyan", `  $ reloaderoo ${commandLine}`));
  for (const line of output.replace(folder + sep, "").split("\n")) if (line) console.log(paint("green", `    ${line}`));
  assert.match(output, expected);
}

async function tour(): Promise<void> {
  console.log(paint("dim", "$ reloaderoo --watch server.js --session demo -- node server.js"));
  const args = [MAIN, "--watch", "server.js", "--session", "demo", "--", process.execPath, "server.js"];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: folder, stderr: "ignore" }));

  step("1. Connect the official SDK client, once");
  await listTools(["greet", "restart_server"]);
  await call("greet", { name: "Ada" }, { text: /^Hello, Ada!$/ });

  step("2. Save a new greeting, and call at once");
  edit("Hello", "G'day");
  await call("greet", { name: "Ada" }, { text: /^G'day, Ada!$/ });

  step("3. Save a typo");
  edit("new McpServer", "new McpSever");
  await call("greet", { name: "Ada" }, { text: /McpSever is not defined/, isError: true });

  step("4. Mend it and add a tool, on the same connection");
  edit("new McpSever", "new McpServer");
  edit("await server.connect", `${ADD_TOOL}await server.connect`);
  await call("wave", {}, { text: /^o\/$/ });
  await listTools(["greet", "wave"]);

  step("5. Keep the client's call of step 2 as a test, and run it on a fresh server");
  terminal("session calls demo 2 --save greet.mcp.yaml", /^Added 1 test to /);
  assert.match(readFileSync(join(folder, "greet.mcp.yaml"), "utf8"), /G'day, Ada!/);
  terminal("test greet.mcp.yaml", /✓ greet\.mcp\.yaml > greet name=Ada .*Tests {2}1 passed \(1\)/s);
}

try {
  cpSync(join(ROOT, "examples", "greeter"), folder, { recursive: true });
  await tour();
} finally {
  await client.close();
  rmSync(folder, { recursive: true, force: true });
}
