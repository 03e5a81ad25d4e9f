import { basename } from "node:path";
import { stringify } from "smol-toml";
import { shellLine } from "./shell-line.ts";

export const CLIENTS = ["claude-code", "claude-desktop", "cursor", "vscode", "codex", "windsurf"] as const;
export type Client = (typeof CLIENTS)[number];

export interface Server {
  name: string;
  command: string;
  args: string[];
  /** The PATH on which the project's toolchain is found. */
  path: string | undefined;
}

export interface ClientEntry {
  /** What to do with the text. */
  instruction: string;
  text: string;
}

/** Codex gives a server 10 s by default, and the first start includes a build. */
const CODEX_STARTUP_SECONDS = 120;

const DESKTOP_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "~/Library/Application Support/Claude/",
  win32: "%APPDATA%\\Claude\\",
};

/** Clients allow only these characters in a server's name. */
export const serverName = (dir: string): string =>
  basename(dir)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+|-+$/g, "") || "server";

export function clientEntry(client: Client | undefined, { name, command, args, path }: Server): ClientEntry {
  const json = (file: string, extra = {}, key = "mcpServers") => ({
    instruction: `Add this to ${file}:`,
    text: JSON.stringify({ [key]: { [name]: { command, args, ...extra } } }, null, 2),
  });
  switch (client) {
    case "claude-code":
      return { instruction: "Run this:", text: shellLine(["claude", "mcp", "add", name, "--", command, ...args]) };
    case "claude-desktop":
      // A desktop app does not get the shell's PATH.
      return json(`${DESKTOP_FOLDERS[process.platform] ?? ""}claude_desktop_config.json`, { env: { PATH: path } });
    case "cursor":
      return json(".cursor/mcp.json");
    case "vscode":
      return json(".vscode/mcp.json", { type: "stdio" }, "servers");
    case "codex":
      return {
        instruction: "Add this to ~/.codex/config.toml:",
        text: stringify({
          mcp_servers: { [name]: { command, args, required: true, startup_timeout_sec: CODEX_STARTUP_SECONDS } },
        }).trim(),
      };
    case "windsurf":
      return json("~/.codeium/windsurf/mcp_config.json");
    case undefined:
      return json(`your client's MCP settings (--client gives the form for ${CLIENTS.join(", ")})`);
  }
}
