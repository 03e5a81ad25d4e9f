import { expect } from "vitest";
import { run, start } from "./command.ts";
import { project } from "./project.ts";
import { rawClient } from "./raw-client.ts";
import { FIXTURE } from "./servers.ts";

/**
 * A server with a memory. `answer` is an expression that is evaluated once, at the start. The tool `run` evaluates its
 * argument `code` in the server, with `fs` in scope.
 */
export const stateful = (answer = '"one"', before = "") => `import fs from "node:fs";
import { createInterface } from "node:readline";
import { note } from "${FIXTURE}";
${before}
const read = (path) => fs.readFileSync(path, "utf8");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const answer = ${answer};
let count = 0;
note({ event: "start" });
createInterface({ input: process.stdin }).on("close", process.exit).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const send = (result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  if (method === "initialize") send({ ...params, capabilities: { tools: {} }, serverInfo: params.clientInfo });
  if (method === "tools/list") send({ tools: [{ name: "run", description: String(answer), inputSchema: { type: "object" } }] });
  if (method !== "tools/call") return;
  note({ event: "received", method, params });
  const text = String(await eval("(async () => { " + params.arguments.code + " })()"));
  send({ content: [{ type: "text", text }] });
});
`;

/** Code for `run` that waits until the test calls `where.release(name)`. */
export const until = (name) => `while (!fs.existsSync("../${name}")) await pause(5);`;

export async function dev(where, flags = []) {
  const client = await rawClient(start(["dev", ...flags], where)).initialize();
  const evaluate = (code) => client.text("run", { code });
  return Object.assign(client, {
    evaluate,
    answer: () => evaluate("return answer"),
    count: () => evaluate("return ++count"),
    pid: () => evaluate("return process.pid"),
  });
}

export async function initAndDev(where, flags = []) {
  const { code, stderr } = await run(["init", "--yes"], where);
  expect(code, stderr).toBe(0);
  return dev(where, flags);
}

/** A project as `init --yes` sets it up, with `dev` running on it. */
export async function initialised(files, { flags = [], scripts = {}, main = "server.mjs" } = {}) {
  const where = project(null, { "package.json": JSON.stringify({ type: "module", main, scripts }), ...files });
  return { where, client: await initAndDev(where, flags) };
}

/** The server's `answer` tool gives the word "first" that is in `file`, and must follow each save of it. */
export async function expectSavesToAnswer(where, file) {
  const client = await initAndDev(where);
  expect(await client.text("answer"), client.stderr).toBe("first");
  const original = where.read(file);
  for (const word of ["later", "first"]) {
    where.write(file, original.replace("first", word));
    expect(await client.text("answer"), client.stderr).toBe(word);
  }
  return client;
}
