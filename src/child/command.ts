import { statSync } from "node:fs";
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

/** The file that would run. A relative program is relative to the command's own directory. */
export function locateProgram({ program, cwd, env }: Command, evidence?: string): string {
  const isPath = /[\\/]/.test(program);
  const wanted = isPath ? resolve(cwd, program) : program;
  const found = which.sync(wanted, { nothrow: true, path: env.PATH ?? env.Path });
  if (found) return found;
  const exists = isPath && statSync(wanted, { throwIfNoEntry: false });
  throw new Failure(`${exists ? "Permission denied" : "Command not found"}: ${program}`, { evidence });
}
