import type { ServerChoice } from "../app/target.ts";
import type { Host } from "../base/host.ts";
import type { Options } from "../config/option.ts";
import type { CommandRunner, Session } from "../sessions/session.ts";

export interface Invocation<Table extends Options> extends ServerChoice<Table> {
  positionals: string[];
  /** The whole command line. */
  argv: string[];
  host: Host;
  /** Set when the command runs inside a session's process, for a terminal. */
  session: Session | undefined;
  runCommand: CommandRunner;
}

export interface Positional {
  name: string;
  description: string;
  optional?: boolean;
  choices?: readonly string[];
  /** Takes all further words. */
  variadic?: boolean;
}

/** A command, with its flags in the form that `config/` shares with variables and files. */
export interface Command<Table extends Options = Options> {
  meta: { description: string; hidden?: boolean };
  options?: Table;
  positionals?: Positional[];
  /** Whether a server's command may follow `--`, or may even follow without it. */
  serverCommand?: "after --" | "bare";
  examples: string[];
  subCommands?: Record<string, () => Promise<Command>>;
  /** Errors go to stderr as `{"error": …}`. */
  jsonErrors?: boolean;
  /** Gives the exit code. */
  run?(invocation: Invocation<Table>): Promise<number> | number;
}

export const command = <Table extends Options>(definition: Command<Table>): Command => definition as unknown as Command;
