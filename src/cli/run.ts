import type { CommandDef } from "citty";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { takesColour } from "../base/terminal.ts";
import { VERSION } from "../base/version.ts";
import type { Session } from "../sessions/session.ts";
import type { Command } from "./command.ts";
import { root } from "./root.ts";

const isHelpFlag = (word: string | undefined) => word === "--help" || word === "-h";

interface Selection {
  command: Command;
  path: string[];
  /** The words after the command's name. */
  rest: string[];
}

/**
 * `command` for citty, which picks the subcommand and calls `act` with it. citty gets no word from the first flag on: it
 * would take a server's `--help` for ours, and accept any flag.
 */
function toCitty(
  command: Command,
  path: string[],
  words: string[],
  act: (selection: Selection) => Promise<void>,
): CommandDef {
  const rest = words.slice(path.length - 1);
  const [name = ""] = rest;
  if (!command.subCommands || !Object.hasOwn(command.subCommands, name))
    return { run: () => act({ command, path, rest }) };
  const subCommands = Object.entries(command.subCommands).map(([each, load]) => [
    each,
    async () => toCitty(await load(), [...path, each], words, act),
  ]);
  return { subCommands: Object.fromEntries(subCommands) };
}

async function showHelp({ command, path }: Selection, stream: Host["stdout"], { env }: Host): Promise<void> {
  stream.write(await (await import("./help.ts")).renderHelp(command, path, takesColour(stream, env)));
}

async function unknownCommand({ command, path, rest }: Selection): Promise<Failure> {
  const { didYouMean } = await import("../base/nearest.ts");
  const names = Object.keys(command.subCommands ?? {}).filter((name) => name !== "serve");
  const [word = ""] = rest;
  const problem = word.startsWith("-") ? `${path.join(" ")} needs a command first` : `Unknown command '${word}'`;
  return new Failure(`${problem}.${didYouMean(word, names) || ` The commands are: ${names.join(", ")}`}`);
}

/** Refuses a bare first word that is one of our commands, or is no program. Any other is the server's program. */
async function refuseMistypedCommand(word: string, words: string[], { env }: Host): Promise<void> {
  if (Object.hasOwn(root.subCommands ?? {}, word)) {
    throw new Failure(
      `Flags go after the command: reloaderoo ${word} [flags]. To run a program called ${word}, put -- before it.`,
    );
  }
  if (word !== words[0] || !/^[\w-]+$/.test(word)) return;
  const { commandOf, findProgram } = await import("../child/command.ts");
  if (!findProgram(commandOf([word], ".", env))) throw await unknownCommand({ command: root, path: [], rest: words });
}

async function execute(selection: Selection, argv: string[], host: Host, session?: Session): Promise<number> {
  const { command, path, rest } = selection;
  if (!command.run && !isHelpFlag(rest[0])) {
    if (rest.length > 0) throw await unknownCommand(selection);
    await showHelp(selection, host.stderr, host);
    return 1;
  }
  const [{ readArguments }, { defaultsOf, fromVariables }] = await Promise.all([
    import("./arguments.ts"),
    import("../config/option.ts"),
  ]);
  const { flags, wantsHelp, isBare, ...words } = await readArguments(rest, command, path.join(" "));
  if (wantsHelp || !command.run) {
    await showHelp(selection, host.stdout, host);
    return 0;
  }
  if (isBare) await refuseMistypedCommand(words.serverCommand[0] as string, rest, host);
  const table = command.options ?? {};
  const unset = Object.fromEntries(Object.entries(table).filter(([key]) => !(key in flags)));
  const given = { ...fromVariables(unset, host.env), ...flags };
  return command.run({
    ...words,
    given,
    options: { ...defaultsOf(table), ...given },
    argv,
    host,
    session,
    runCommand: run,
  });
}

export const errorText = (report: string, asJson: boolean): string =>
  asJson ? `${JSON.stringify({ error: report }, null, 2)}\n` : `Error: ${report}\n`;

/** Runs one command line and gives the exit code. */
export async function run(argv: string[], host: Host, session?: Session): Promise<number> {
  const [first, ...others] = argv;
  if (first === "-V" || first === "--version") {
    host.stdout.write(`${VERSION}\n`);
    return 0;
  }
  let jsonErrors = false;
  try {
    if (!session && first === "inspect" && others.some((word) => word.startsWith("--session"))) {
      jsonErrors = true;
      const code = await (await import("../sessions/shortcut.ts")).runIfSessionIsUp(argv, host);
      if (code !== undefined) return code;
    }
    const impliesProxy = first !== undefined && !isHelpFlag(first) && !Object.hasOwn(root.subCommands ?? {}, first);
    const words = first === "help" ? [...others, "--help"] : impliesProxy ? ["proxy", ...argv] : argv;
    let code = 0;
    const commands = toCitty(root, ["reloaderoo"], words, async (selection) => {
      jsonErrors = selection.command.jsonErrors ?? false;
      code = await execute(selection, argv, host, session);
    });
    const firstFlag = words.findIndex((word) => word.startsWith("-"));
    const { runCommand } = await import("citty");
    await runCommand(commands, { rawArgs: firstFlag < 0 ? words : words.slice(0, firstFlag) });
    return code;
  } catch (error) {
    if (host.signal.aborted) return 1;
    const report = error instanceof Failure ? error.report : ((error as Error).stack ?? String(error));
    host.stderr.write(errorText(report, jsonErrors));
    return 1;
  }
}
