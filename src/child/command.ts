import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import { Failure } from "../base/failure.ts";

export interface Command {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** `program` is a whole command line, for the platform's shell. */
  shell?: boolean;
  /** Where it serves HTTP, if it is such a server. Its stdout is then only a log. */
  port?: number;
}

export const commandOf = ([program = "", ...args]: string[], cwd: string, env: NodeJS.ProcessEnv): Command => ({
  program,
  args,
  cwd,
  env,
});

export function requireDirectory(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Failure(`Working directory does not exist: ${path}`);
  if (!stats.isDirectory()) throw new Failure(`Working directory is not a directory: ${path}`);
  return path;
}

const asPath = ({ program, cwd }: Command) => (/[\\/]/.test(program) ? resolve(cwd, program) : undefined);

/** The file that would run. A relative program is relative to the command's own directory. */
export const findProgram = (command: Command): string | null =>
  which.sync(asPath(command) ?? command.program, { nothrow: true, path: command.env.PATH ?? command.env.Path });

export function locateProgram(command: Command, evidence?: string): string {
  const found = findProgram(command);
  if (found) return found;
  const exists = existsSync(asPath(command) ?? "");
  throw new Failure(`${exists ? "Permission denied" : "Command not found"}: ${command.program}`, { evidence });
}

/** A command as a person would type it. */
export const commandLine = ({ program, args }: Command): string => [program, ...args].join(" ");

export const mentionsPython = (line: string): boolean =>
  /(^|[\s\\/])(python[\d.]*|py|uvx?|poetry|pipx|fastmcp|mcp(?=(\.exe)? run))(\.exe)?(\s|$)|\.py\b|venv[\\/]/i.test(
    line,
  );
