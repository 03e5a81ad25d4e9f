import { closeSync, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, findProgram } from "../child/command.ts";
import { OWNER_MARK } from "../child/watchdog.ts";
import { readEnvFiles } from "../config/env-files.ts";
import { NODE_ENTRY, nodeOptionsWithHook, pythonPathWithHook } from "./install.ts";
import { nameOf } from "./runtime.ts";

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
const FIELD_SEPARATOR = "\x1f";

function isScript(path: string): boolean {
  if (WINDOWS_SCRIPT.test(path)) return true;
  const start = Buffer.alloc(2);
  try {
    const descriptor = openSync(path, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
  } catch {
    // A script has to be readable to run.
  }
  return start.toString() === "#!";
}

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
    try {
      return flag ? Object.keys(readEnvFiles([resolve(cwd, flag[1] ?? words[index + 1] ?? "")])) : [];
    } catch {
      // The command reports a missing file itself.
      return [];
    }
  });
}

export const mayHaveHooks = (command: Command): boolean =>
  mayRunNodeOrPython(command) &&
  !PERMISSION_FLAG.test([command.program, ...command.args, command.env.NODE_OPTIONS].join(" "));

/** The command with hooks that report its file access, or undefined when no hook could run in it. */
export function withFileHooks(command: Command, { log, role, roots }: HookSettings): Command | undefined {
  const { env } = command;
  if (!mayHaveHooks(command)) return undefined;
  const fromFiles = variablesFromFiles(command);
  const hooked: NodeJS.ProcessEnv = {
    ...env,
    RELOADEROO_HOOK: [log, role, OWNER_MARK, ...roots].join(FIELD_SEPARATOR),
  };
  for (const [name, withHook] of [
    ["NODE_OPTIONS", nodeOptionsWithHook],
    ["PYTHONPATH", pythonPathWithHook],
  ] as const) {
    if (env[name] !== undefined || !fromFiles.includes(name)) hooked[name] = withHook(env[name]);
  }
  return { ...command, env: hooked };
}

const ENTRY_NOT_LOADED = new RegExp(`(Error\\b|resource:).*${NODE_ENTRY.source}`);

/**
 * Whether a failed process's output shows that the hook stopped it. The hooks swallow their own errors, so that leaves
 * Node failing to load the entry.
 */
export const blamesHook = (stderr: string): boolean =>
  ENTRY_NOT_LOADED.test(stderr) || (stderr.includes("ERR_ACCESS_DENIED") && stderr.includes("_preloadModules"));
