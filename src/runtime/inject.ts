import { resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { type Command, findProgram } from "../child/command.ts";
import { OWNER_MARK } from "../child/watchdog.ts";
import { readEnvFiles } from "../config/env-files.ts";
import { NODE_ENTRY, nodeOptionsWithHook, pythonPathWithHook } from "./install.ts";
import { firstLineOf, nameOf } from "./runtime.ts";

export interface HookSettings {
  /** The file that reports are appended to. The hooks never create it. */
  log: string;
  role: "server" | "build";
  /** Only paths under these folders are reported. */
  roots: string[];
}

const RUNTIMES = /^(node(js)?|tsx|ts-node|(python|pypy)[\d.]*[tw]?|py)$/;
const LAUNCHERS =
  /^(np[mx]|pnp[mx]|yarn|corepack|volta|fnm|mise|uvx?|poetry|pipx|pipenv|pdm|hatch|rye|pixi|conda|(micro)?mamba|mcp|fastmcp)$/;
const SHELLS = /^(env|(ba|da|z|k|fi)?sh|cmd|pwsh|powershell)$/;
/** Some of these are installed as scripts. */
const OTHER_RUNTIMES = /^(bunx?|deno|go|cargo|java|mvnw?|gradlew?|dotnet|docker|podman)$/;
/** On Windows a virtual environment's scripts are executables. */
const WINDOWS_SCRIPT = /\.(cmd|bat)$|[\\/]Scripts[\\/][^\\/]+\.exe$/i;
const PERMISSION_FLAG = /(^|[\s"'=])--(experimental-)?permission(?![\w-])/;
const ENV_FILE_FLAG = /^--env-file(?:-if-exists)?(?:=(.*))?$/s;
/** Not JSON, which Python would have to import a module to read. */
export const FIELD_SEPARATOR = "\x1f";

const isScript = (path: string) => WINDOWS_SCRIPT.test(path) || firstLineOf(path).startsWith("#!");

function mayRunNodeOrPython(command: Command): boolean {
  if (command.shell) return true;
  const name = nameOf(command.program);
  if (OTHER_RUNTIMES.test(name)) return false;
  if ([RUNTIMES, LAUNCHERS, SHELLS].some((names) => names.test(name))) return true;
  const path = findProgram(command);
  return path !== null && isScript(path);
}

/** The variables that the command takes from env files of its own. The environment would win over them. */
function variablesFromFiles({ program, args, cwd, shell }: Command): string[] {
  const words = shell
    ? (program.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/["']/g, ""))
    : args;
  return words.flatMap((word, index) => {
    const flag = ENV_FILE_FLAG.exec(word);
    if (!flag) return [];
    // The command reports a missing file itself.
    return Object.keys(attempt(() => readEnvFiles([resolve(cwd, flag[1] ?? words[index + 1] ?? "")])) ?? {});
  });
}

export const mayHaveHooks = (command: Command): boolean =>
  mayRunNodeOrPython(command) &&
  !PERMISSION_FLAG.test([command.program, ...command.args, command.env.NODE_OPTIONS].join(" "));

/** The variables that load the hooks into `command`. One that its own env files set is left out. */
export function hookVariables(command: Command): { NODE_OPTIONS?: string; PYTHONPATH?: string } {
  const { env } = command;
  const fromFiles = variablesFromFiles(command);
  const all = { NODE_OPTIONS: nodeOptionsWithHook(env.NODE_OPTIONS), PYTHONPATH: pythonPathWithHook(env.PYTHONPATH) };
  return Object.fromEntries(
    Object.entries(all).filter(([name]) => env[name] !== undefined || !fromFiles.includes(name)),
  );
}

/** The command with hooks that report its file access, or undefined when no hook could run in it. */
export function withFileHooks(command: Command, { log, role, roots }: HookSettings): Command | undefined {
  if (!mayHaveHooks(command)) return undefined;
  const RELOADEROO_HOOK = [log, role, OWNER_MARK, ...roots].join(FIELD_SEPARATOR);
  const port = command.port && { RELOADEROO_HOOK_PORT: String(command.port) };
  return { ...command, env: { ...command.env, RELOADEROO_HOOK, ...port, ...hookVariables(command) } };
}

const ENTRY_NOT_LOADED = new RegExp(`(Error\\b|resource:).*${NODE_ENTRY.source}`);

/**
 * Whether a failed process's output shows that the hook stopped it. The hooks swallow their own errors, so that leaves
 * Node failing to load the entry.
 */
export const blamesHook = (stderr: string): boolean =>
  ENTRY_NOT_LOADED.test(stderr) || (stderr.includes("ERR_ACCESS_DENIED") && stderr.includes("_preloadModules"));
