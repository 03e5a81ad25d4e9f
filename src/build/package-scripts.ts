import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/attempt.ts";
import { foldersUpFrom } from "../base/folders.ts";
import { scratchPath } from "../base/private-folder.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { Child, SHUTDOWN_GRACE } from "../child/child.ts";
import { type Command, findProgram } from "../child/command.ts";
import { LogRing } from "../child/log-ring.ts";
import { stampOf } from "./file-state.ts";
import { plainWordsOf, splitAtAnd } from "./shell-line.ts";

/** A script that calls itself is left to the package manager. */
const MAX_NESTING = 8;
const ASK_TIMEOUT_MS = 10_000;
const RUNS_SCRIPT =
  /^(npm run(-script)?|pnpm run(-script)?|pnpm(?= build))( -s| --silent)? \w[\w:.-]*( -s| --silent)?$/;
/** With these, a package manager does more than hand each script to `sh`. */
const CHANGES_HOW_SCRIPTS_RUN =
  /script[-_]?shell|shell[-_]?emulator|verify[-_]?deps[-_]?before[-_]?run(?!=false)|sync[-_]?injected|(^|config_)workspaces?(\[\])?\s*=|recursive\s*[=:]|filter\s*[=:]/im;
/** Stands in for the shell, and notes the folder, the script and the variables that it is given. */
const RECORDER = `#!/bin/sh\n{ printf '%s\\0%s\\0' "$PWD" "$2" && /usr/bin/env -0 && printf '\\0'; } >> "$0.log"\n`;

let recorders = 0;

export const wordsOf = ({ program, args, shell }: Command): string[] | undefined =>
  shell ? plainWordsOf(program) : [program, ...args];

/** The files from which a package manager in `cwd` takes its scripts and settings. */
export function settingsFilesOf({ cwd, env }: Command): string[] {
  const home = env.HOME ?? "/";
  const names = ["package.json", ".npmrc", "pnpm-workspace.yaml", ".yarnrc", ".yarnrc.yml", ".pnp.cjs"];
  return [
    ...foldersUpFrom(cwd).flatMap((folder) => names.map((name) => join(folder, name))),
    env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(home, ".npmrc"),
    ...[join(env.XDG_CONFIG_HOME ?? join(home, ".config"), "pnpm"), join(home, "Library/Preferences/pnpm")].flatMap(
      (folder) => [join(folder, "rc"), join(folder, "config.yaml")],
    ),
    ...[env.npm_config_globalconfig ?? [], env.npm_config_npm_globalconfig ?? []].flat(),
  ];
}

function hasUsualSettings(command: Command): boolean {
  const files = settingsFilesOf(command).filter((path) => !path.endsWith("package.json"));
  const variables = Object.entries(command.env).filter(([name]) => /^p?npm_config_/i.test(name));
  if (files.some((path) => path.endsWith(".pnp.cjs") && stampOf(path) !== "-")) return false;
  return ![
    ...files.map((path) => attempt(() => readFileSync(path, "utf8")) ?? ""),
    ...variables.map((pair) => pair.join("=")),
  ].some((text) => CHANGES_HOW_SCRIPTS_RUN.test(text));
}

function parseRecords(text: string, mark: string): Command[] {
  return text
    .split("\0\0")
    .slice(0, -1)
    .map((record) => {
      const [cwd = "", program = "", ...variables] = record.split("\0");
      const pairs = variables.map((variable) => variable.split(/=(.*)/s, 2) as [string, string]);
      const own = pairs.filter(([name]) => name !== mark && !/^p?npm_config_script_shell$/.test(name));
      return { program, args: [], cwd, env: Object.fromEntries(own), shell: true };
    });
}

/**
 * Has the package manager run the script with a shell that only takes notes. That gives its `pre` and `post` scripts
 * and their variables by the rules of the very version that is installed.
 */
async function askForScripts(command: Command, words: string[], signal: AbortSignal): Promise<Command[] | undefined> {
  const [program = "", ...args] = words;
  if (!hasUsualSettings(command)) return undefined;
  const recorder = scratchPath(`script-shell-${++recorders}`);
  const flag = `--${program === "pnpm" ? "config." : ""}script-shell=${recorder}`;
  let child: Child | undefined;
  try {
    writeFileSync(recorder, RECORDER, { mode: 0o700 });
    child = await Child.start(
      { ...command, program, args: [flag, ...args], shell: false },
      { ring: new LogRing(), capture: { stdout: "build", stderr: "build" } },
    );
    child.stdin.end();
    const exit = await within(child.exited, ASK_TIMEOUT_MS, signal);
    if (exit === TIMED_OUT || exit.code !== 0) return undefined;
    const scripts = parseRecords(readFileSync(`${recorder}.log`, "utf8"), child.mark);
    // Only now is it known where the global settings are.
    return scripts.length > 0 && scripts.every(hasUsualSettings) ? scripts : undefined;
  } catch {
    signal.throwIfAborted();
    return undefined;
  } finally {
    await child?.stop({ ...SHUTDOWN_GRACE, stdinMs: 0 });
    for (const path of [recorder, `${recorder}.log`]) rmSync(path, { force: true });
  }
}

/** Takes builds apart into the commands that they come down to. */
export class PackageScripts {
  private readonly known = new Map<string, { state: string; scripts: Command[] | undefined }>();

  /** Each step is worked out when its turn comes, since the one before may have changed the scripts. */
  async *stepsOf(command: Command, signal: AbortSignal, depth = 0): AsyncGenerator<Command> {
    if (process.platform === "win32") return yield command;
    const parts = (command.shell && splitAtAnd(command.program)) || [command.program];
    for (const step of parts.map((program) => ({ ...command, program }))) {
      const scripts = depth < MAX_NESTING ? await this.scriptsOf(step, signal) : undefined;
      if (!scripts) yield step;
      for (const script of scripts ?? []) yield* this.stepsOf(script, signal, depth + 1);
    }
  }

  private async scriptsOf(command: Command, signal: AbortSignal): Promise<Command[] | undefined> {
    const words = wordsOf(command);
    if (!words || !RUNS_SCRIPT.test(words.join(" "))) return undefined;
    const key = JSON.stringify([command.cwd, words, command.env.npm_lifecycle_event]);
    const manager = findProgram({ ...command, program: words[0] as string }) ?? "";
    const state = JSON.stringify([command.env, [manager, ...settingsFilesOf(command)].map((path) => stampOf(path))]);
    if (this.known.get(key)?.state !== state)
      this.known.set(key, { state, scripts: await askForScripts(command, words, signal) });
    return this.known.get(key)?.scripts;
  }
}
