export const FIXTURE = new URL("../fixtures/scripted.mjs", import.meta.url);
/** A server whose version is an expression, with `after` run once it has been read. */
export const versioned = (expression, { before = "", after = "" } = {}) =>
  `import fs from "node:fs"; import { serve, note } from "${FIXTURE}";\n${before}\nconst version = ${expression};\n${after}\nserve({ version });\n`;

/** A server with no fixture: `body` sees each `line`, its `id`, `method` and `params`, and `answer`. */
export const bare = (
  body,
) => `import fs from "node:fs"; import { createInterface } from "node:readline"; import { note } from "${FIXTURE}";
const write = (message) => fs.writeSync(1, JSON.stringify({ jsonrpc: "2.0", ...message }) + "\\n");
const text = (text) => ({ content: [{ type: "text", text }] });
const hello = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "bare", version: "1" } };
let state;
createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params, result } = JSON.parse(line);
  const answer = (result) => write({ id, result });
  ${body}
  if (method === "initialize") answer(hello);
  if (method === "tools/list") answer({ tools: [] });
});`;

/** A project whose server imports two packages. Its version says when each was loaded. */
export const TWO_IMPORTS = {
  "server.mjs": `import "early"; import "late";\n${versioned("JSON.stringify(globalThis.loadedAt)")}`,
  "node_modules/early/index.js": "globalThis.loadedAt = { early: Date.now() };",
  "node_modules/late/index.js": "globalThis.loadedAt.late = Date.now();",
};

/** Those of the two that the next server had loaded before `restart` was called. */
export async function loadedBefore(restart, text) {
  const now = Date.now();
  await restart();
  const times = JSON.parse(await text("version"));
  return Object.keys(times).filter((name) => times[name] <= now);
}
