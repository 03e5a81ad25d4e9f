import type { Command } from "./command.ts";

export interface CommandAt {
  /** The words that lead to it, after `reloaderoo`. */
  path: string[];
  command: Command;
  children: CommandAt[];
}

/** Every command that the help shows, parents first. */
export async function allCommands(command: Command, path: string[] = []): Promise<CommandAt[]> {
  const loaded = await Promise.all(
    Object.entries(command.subCommands ?? {}).map(async ([name, load]) => allCommands(await load(), [...path, name])),
  );
  const children = loaded.flatMap(([first]) => first ?? []);
  return command.meta.hidden ? [] : [{ path, command, children }, ...loaded.flat()];
}
