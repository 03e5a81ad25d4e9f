import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { entriesOf } from "../base/folders.ts";
import type { JsonObject } from "../base/record.ts";
import { LISTEN_TOKEN_VARIABLE as TOKEN } from "./proxy-options.ts";

/** How a client's file refers to variables: `${NAME}`, that or `$NAME`, `{env:NAME}`, or not at all. */
export type VariableSyntax = "braces" | "shell" | "opencode" | "none";

export interface Client {
  title: string;
  /** Where its servers are listed: under the home folder, or else in the project. */
  file: string;
  /** Candidate paths, where `file` is not enough. The first that exists is used, or else the last. */
  locate?(dir: string, env: NodeJS.ProcessEnv): string[];
  /** The key that holds the servers. */
  key: string;
  /** "braces" by default. */
  variables?: VariableSyntax;
  /** What marks a path as this client's, where other clients use the same key with another syntax. */
  ownPaths?: RegExp;
  /** How long it waits for the handshake, given `settings`. */
  waitsSeconds: number;
  /** What an entry needs besides its command. */
  settings?: JsonObject;
  /** The program and its arguments are one list. */
  commandList?: boolean;
  /** It is not started from a shell, so it lacks the shell's PATH. */
  needsPath?: boolean;
  /** The client's command for adding a server, up to the server's name. */
  addCommand?: string[];
  /** The form of an entry that has a URL in place of a command, if its file takes one. */
  remote?: Remote;
}

export interface Remote {
  /** "url" by default. */
  urlKey?: string;
  settings?: JsonObject;
  /** What makes it send the token that is in the variable, if anything does. */
  token?: JsonObject;
}

const bearer = (reference: string) => ({ headers: { Authorization: `Bearer ${reference}` } });
const TOKEN_IN_BRACES = bearer(`\${${TOKEN}}`);
const TOKEN_WITH_PREFIX = bearer(`\${env:${TOKEN}}`);

/** The form that most clients take. */
export const COMMON_REMOTE: Remote = { settings: { type: "http" }, token: TOKEN_IN_BRACES };

/** The start-up timeout that we set where a client allows it. It is long because the first start includes a build. */
const START_SECONDS = 120;
/** The SDK's limit on a request, which some clients leave on `initialize` whatever their own settings say. */
const SDK_REQUEST_SECONDS = 60;

/** An app installed from an MSIX package reads a private copy of %APPDATA%. */
function packagedFolders(localAppData: string): string[] {
  const packages = join(localAppData, "Packages");
  return entriesOf(packages)
    .filter(({ name }) => name.startsWith("Claude_"))
    .map(({ name }) => join(packages, name, "LocalCache", "Roaming"));
}

function claudeDesktopFiles(_dir: string, { APPDATA, LOCALAPPDATA, XDG_CONFIG_HOME }: NodeJS.ProcessEnv): string[] {
  const usual =
    process.platform === "darwin"
      ? join(homedir(), "Library", "Application Support")
      : APPDATA || XDG_CONFIG_HOME || join(homedir(), ".config");
  return [...(LOCALAPPDATA ? packagedFolders(LOCALAPPDATA) : []), usual].map((folder) =>
    join(folder, "Claude", "claude_desktop_config.json"),
  );
}

const table = {
  "claude-code": {
    title: "Claude Code",
    file: ".mcp.json",
    key: "mcpServers",
    waitsSeconds: 30,
    addCommand: ["claude", "mcp", "add"],
    remote: COMMON_REMOTE,
  },
  "claude-desktop": {
    title: "Claude Desktop",
    file: "claude_desktop_config.json",
    locate: claudeDesktopFiles,
    key: "mcpServers",
    waitsSeconds: 60,
    needsPath: true,
  },
  cline: {
    title: "Cline CLI",
    file: "~/.cline/data/settings/cline_mcp_settings.json",
    key: "mcpServers",
    waitsSeconds: START_SECONDS,
    settings: { timeout: START_SECONDS },
    remote: { settings: { type: "streamableHttp", timeout: START_SECONDS } },
  },
  codex: {
    title: "Codex",
    file: "~/.codex/config.toml",
    locate: (_dir, { CODEX_HOME }) => [join(CODEX_HOME || join(homedir(), ".codex"), "config.toml")],
    key: "mcp_servers",
    variables: "none",
    waitsSeconds: START_SECONDS,
    // Codex starts its turn without an optional server that takes more than a second.
    settings: { required: true, startup_timeout_sec: START_SECONDS },
    // Not required, since Codex would then refuse to start whenever `dev` is not running.
    remote: { settings: { startup_timeout_sec: START_SECONDS }, token: { bearer_token_env_var: TOKEN } },
  },
  copilot: {
    title: "Copilot CLI",
    file: "~/.copilot/mcp-config.json",
    locate: (_dir, { COPILOT_HOME }) => [join(COPILOT_HOME || join(homedir(), ".copilot"), "mcp-config.json")],
    key: "mcpServers",
    variables: "shell",
    ownPaths: /[\\/]mcp-config\.json$/,
    waitsSeconds: START_SECONDS,
    settings: { timeout: START_SECONDS * 1000 },
    remote: { settings: { type: "http", timeout: START_SECONDS * 1000 }, token: TOKEN_IN_BRACES },
  },
  cursor: {
    title: "Cursor",
    file: ".cursor/mcp.json",
    key: "mcpServers",
    waitsSeconds: 60,
    remote: { token: TOKEN_WITH_PREFIX },
  },
  gemini: {
    title: "Gemini CLI",
    file: ".gemini/settings.json",
    key: "mcpServers",
    variables: "shell",
    ownPaths: /[\\/](\.gemini[\\/]|gemini-extension\.json$)/,
    waitsSeconds: 600,
    remote: COMMON_REMOTE,
  },
  opencode: {
    title: "opencode",
    file: "opencode.json",
    locate: (dir) => [join(dir, "opencode.jsonc"), join(dir, "opencode.json")],
    key: "mcp",
    variables: "opencode",
    ownPaths: /[\\/]opencode\.jsonc?$/,
    waitsSeconds: SDK_REQUEST_SECONDS,
    settings: { type: "local", timeout: START_SECONDS * 1000 },
    commandList: true,
    remote: { settings: { type: "remote", timeout: START_SECONDS * 1000 }, token: bearer(`{env:${TOKEN}}`) },
  },
  qwen: {
    title: "Qwen Code",
    file: ".qwen/settings.json",
    key: "mcpServers",
    variables: "shell",
    ownPaths: /[\\/](\.qwen[\\/]|qwen-extension\.json$)/,
    waitsSeconds: SDK_REQUEST_SECONDS,
    settings: { discoveryTimeoutMs: START_SECONDS * 1000 },
    remote: { urlKey: "httpUrl", settings: { discoveryTimeoutMs: START_SECONDS * 1000 }, token: TOKEN_IN_BRACES },
  },
  vscode: {
    title: "VS Code",
    file: ".vscode/mcp.json",
    key: "servers",
    // It has no known limit.
    waitsSeconds: START_SECONDS,
    settings: { type: "stdio" },
    remote: { settings: { type: "http" }, token: TOKEN_WITH_PREFIX },
  },
  windsurf: {
    title: "Windsurf",
    file: "~/.codeium/windsurf/mcp_config.json",
    key: "mcpServers",
    waitsSeconds: 60,
    remote: { urlKey: "serverUrl", token: TOKEN_WITH_PREFIX },
  },
  zed: {
    title: "Zed",
    file: ".zed/settings.json",
    key: "context_servers",
    variables: "none",
    waitsSeconds: 60,
    remote: {},
  },
} satisfies Record<string, Client>;

export type ClientName = keyof typeof table;
export const CLIENTS: Record<ClientName, Client> = table;
export const CLIENT_NAMES = Object.keys(table) as ClientName[];

/** The client's timer starts before ours, so ours must expire this much earlier. */
const MARGIN_SECONDS = 5;

export const handshakeTimeoutMs = ({ waitsSeconds }: Client): number => (waitsSeconds - MARGIN_SECONDS) * 1000;

export const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, () => homedir());

/** The file from which `client` reads the servers of the project in `dir`. */
export function clientFile(client: Client, dir: string, env: NodeJS.ProcessEnv): string {
  const places = client.locate?.(dir, env) ?? [resolve(dir, expandHome(client.file))];
  return places.find((path) => existsSync(path)) ?? (places.at(-1) as string);
}
