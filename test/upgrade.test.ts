import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { privateFolder } from "../src/base/private-folder.ts";
import { COMMAND, run, startProcess, textOf } from "./support/command.ts";
import { NODE, project, REPOSITORY, SERVER, source } from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";
import { sessionsIn } from "./support/sessions.ts";

/** A copy of the package, or of the executable, that the test can take away. */
function installed(where) {
  const folder = join(dirname(where.dir), "installed");
  const original = COMMAND.at(-1);
  const isPackage = original.endsWith(".js");
  mkdirSync(folder);
  for (const name of isPackage ? ["dist", "package.json"] : [])
    cpSync(join(REPOSITORY, name), join(folder, name), { recursive: true });
  const copy = join(folder, isPackage ? "dist/main.js" : "reloaderoo");
  if (!isPackage) cpSync(original, copy);
  return {
    start: (...args) => startProcess([...COMMAND.slice(0, -1), copy, ...args], where),
    remove: () => rmSync(folder, { recursive: true }),
  };
}

async function servingAfterRemoval(where, ...args) {
  const { start, remove } = installed(where);
  const client = await rawClient(start(...args)).initialize();
  remove();
  return client;
}

test("dev restarts, follows its config and serves terminals after reloaderoo is removed", async () => {
  const config = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n`;
  const where = project(source(), { "reloaderoo.toml": config, "extra.env": "WORD=new" });
  const client = await servingAfterRemoval(where, "dev");
  // A save during the first start would replace that server before anyone has had its lists.
  expect(await client.text("version")).toBe("one");
  where.edit({ version: "two", tools: ["version", "fresh"] });
  expect(await client.restart()).toContain("Added tool fresh");
  where.write("reloaderoo.toml", `warm = true\nenv_files = ["extra.env"]\n${config}[processes.job]\ncommand = "x"`);
  expect(await client.text("env", { name: "WORD" })).toBe("new");
  expect(await client.text("list_processes")).toBe("job: stopped");
  where.edit({ version: "three" });
  expect(await sessionsIn(where, "dev").text("version")).toBe("three");
  expect(client.stderr).not.toMatch(/error/i);
});

test("proxy restarts after reloaderoo is removed", async () => {
  const where = project();
  const client = await servingAfterRemoval(where, "--warm", "--", ...SERVER);
  where.edit({ version: "two" });
  await client.restart();
  expect(await client.text("version")).toBe("two");
});

test("inspect mcp and processes work after reloaderoo is removed", async () => {
  const inspector = await servingAfterRemoval(project(), "inspect", "mcp", "--", ...SERVER);
  expect(await inspector.text("call_tool", { name: "version" })).toContain("one");
  const where = project(null);
  const processes = await servingAfterRemoval(where, "processes");
  where.write("reloaderoo.toml", `[processes.job]\ncommand = ${JSON.stringify(NODE)}\nargs = ["-p", "6 * 7"]`);
  expect(textOf(await processes.call("restart_process", { name: "job" }))).toContain("[stdout] 42");
});

test("a background session runs every command after the reloaderoo that started it is removed", async () => {
  const where = project();
  const { start, remove } = installed(where);
  const { inspect, manage } = sessionsIn(where);
  expect(await start("inspect", "ping", "--session", "s", "--", ...SERVER).exited).toBe(0);
  remove();
  for (const args of [
    ["list-tools", "--pretty"],
    ["call-tool", "version", "a=1"],
    ["ping", "--help"],
  ])
    expect(await inspect(args)).toMatchObject({ code: 0, stderr: "" });
  expect((await inspect(["ping", "--prety"])).error).toContain("--pretty");
  for (const word of ["restart", "logs", "stop"])
    expect(await manage(word, "s")).toMatchObject({ code: 0, stderr: "" });
});

test.runIf(COMMAND[0] === NODE)("the package keeps its compiled code, and replaces what it cannot use", async () => {
  const build = /chunks-(\w+)/.exec(readFileSync(COMMAND.at(-1), "utf8"))[1];
  // Each first word has its own cache. No other test begins with this one.
  const folder = join(privateFolder(), `code-${build}-${process.version}`, "forsessionn");
  const report = async () => (await run(["sessionn"])).stderr;
  const sizes = () => readdirSync(folder).map((name) => statSync(join(folder, name)).size);
  const first = await report();
  expect(first).toContain("Did you mean session?");
  for (const name of readdirSync(folder)) truncateSync(join(folder, name), 40);
  expect(await report()).toBe(first);
  expect(Math.min(...sizes())).toBeGreaterThan(40);
});
