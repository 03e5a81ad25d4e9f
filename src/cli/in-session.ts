import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { SESSION_NAME } from "../base/names.ts";
import { serverOptions } from "../config/inspect-options.ts";
import { flagName, type Option, type Options } from "../config/option.ts";
import { limitOf } from "../sessions/client.ts";
import { foldersToTry, lastKnownCwd, runInFirstSession } from "../sessions/lookup.ts";
import type { Session } from "../sessions/session.ts";
import { type Command, command, type Invocation, type Positional } from "./command.ts";

export const workingDir: Option<string | undefined> = {
  ...serverOptions.workingDir,
  description: "The project's folder",
};
export const foldersOf = ({ options, host }: Invocation<{ workingDir: typeof workingDir }>) =>
  foldersToTry(resolve(lastKnownCwd(host), options.workingDir ?? "."));
export const timeout = {
  ...serverOptions.timeout,
  description: "The time limit. Unless it is given, it counts only while the session's process is silent",
};

interface SessionCommand<Table extends Options> {
  word: string;
  description: string;
  options: Table;
  /** The options that name a file, which is relative to the terminal's folder. */
  paths?: (keyof Table)[];
  /** What follows the session's name. */
  positional?: Positional;
  examples?: string[];
  /** Runs in the session's process. Gives a text to print, or else the exit code unless that is 0. */
  act(session: Session, invocation: Invocation<Table>): Promise<unknown> | string;
}

/** A command that is forwarded to the named session. */
export const inSession = <Table extends Options>({
  word,
  description,
  options,
  paths,
  positional,
  examples,
  act,
}: SessionCommand<Table>): Command =>
  command({
    meta: { description },
    options: { ...options, workingDir, timeout },
    positionals: [{ name: "name", description: "The session's name" }, ...(positional ? [positional] : [])],
    examples: (examples ?? [`${word} api`]).map((example) => `reloaderoo session ${example}`),
    async run(invocation) {
      const { session, positionals, given, host } = invocation;
      if (session) {
        const outcome = await act(session, invocation as Invocation<Table>);
        if (typeof outcome === "string") host.stdout.write(outcome);
        return typeof outcome === "number" ? outcome : 0;
      }
      const [name = ""] = positionals;
      const folders = foldersOf(invocation as never);
      // Those for reaching the session are not sent, since another version may not know them.
      const flags = Object.entries(options).flatMap(([key, { hint }]) => {
        const value = paths?.includes(key) && given[key] ? resolve(host.cwd, String(given[key])) : given[key];
        return value ? `--${flagName(key)}${hint ? `=${value}` : ""}` : [];
      });
      const argv = ["session", word, ...positionals, ...flags];
      const caller = Object.create(host, { cwd: { value: folders[0] } });
      const limit = limitOf(given.timeout as number | undefined);
      const code = SESSION_NAME.test(name) ? await runInFirstSession(folders, name, argv, caller, limit) : undefined;
      if (code !== undefined) return code;
      throw new Failure(`No session '${name}' is running in ${folders[0]}. See \`reloaderoo session list\`.`);
    },
  });
