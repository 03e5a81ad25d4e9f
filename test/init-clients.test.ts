import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { run } from "./support/command.ts";
import { project } from "./support/project.ts";

const wordsOf = ({ command, args }) => [command, ...args];
const name = "it-s-a-cafe-HOME";
const fromJson = (text) => wordsOf(JSON.parse(text).mcpServers[name]);
const fromShell = (text) => {
  const words = execFileSync("sh", ["-c", `printf '%s\\n' ${text}`], { encoding: "utf8" })
    .trimEnd()
    .split("\n");
  expect(words.slice(0, 5)).toEqual(["claude", "mcp", "add", name, "--"]);
  return words.slice(5);
};
test.each([
  ["claude-code", "Run this", fromShell],
  ["claude-desktop", "claude_desktop_config.json", fromJson],
  ["cursor", ".cursor/mcp.json", fromJson],
  ["vscode", ".vscode/mcp.json", (text) => wordsOf(JSON.parse(text).servers[name])],
  ["codex", ".codex/config.toml", (text) => wordsOf(parse(text).mcp_servers[name])],
  ["windsurf", "mcp_config.json", fromJson],
])("--client %s keeps an awkward path whole", async (client, place, read) => {
  const dir = `it's a "café" $HOME`;
  const where = project(null, { [`${dir}/server.mjs`]: "" });
  const { stdout, stderr } = await run(["init", dir, "--yes", "--client", client], where);
  const [program, ...args] = read(stdout);
  expect(stderr).toContain(place);
  expect(args.slice(-2)).toEqual(["dev", where.path(dir)]);
  expect(existsSync(program)).toBe(true);
});
