import { type ArgDef, type ArgsDef, defineCommand, renderUsage } from "citty";
import { plainText } from "../base/text.ts";
import { VERSION } from "../base/version.ts";
import { flagName, type Option } from "../config/option.ts";
import type { Command } from "./command.ts";

function cittyArg(option: Option): ArgDef {
  const { short: alias, hint, choices, variable, repeatable } = option;
  const text = [option.description, repeatable && "(repeatable)", variable && `[${variable}]`]
    .filter(Boolean)
    .join(" ");
  const shared = { alias, description: choices ? `${text}: ${choices.join(", ")}.` : text };
  if (hint) {
    const fallback = repeatable || option.default === undefined ? undefined : String(option.default);
    return { ...shared, type: "string", valueHint: choices ? "choice" : hint, default: fallback };
  }
  if (option.default) return { ...shared, type: "boolean", negativeDescription: "Turn that off", default: true };
  return { ...shared, type: "boolean" };
}

function cittyArgs({ options = {}, positionals = [] }: Command): ArgsDef {
  const args: ArgsDef = {};
  for (const { name, description, optional } of positionals) {
    args[name] = { type: "positional", description, required: !optional };
  }
  for (const [key, option] of Object.entries(options)) {
    args[flagName(key)] = cittyArg(option);
    if (option.without) args[`no-${flagName(key)}`] = { type: "boolean", description: option.without };
  }
  return args;
}

export async function renderHelp(command: Command, path: string[], colour: boolean): Promise<string> {
  const subCommands = Object.entries(command.subCommands ?? {}).map(([name, load]) => [
    name,
    async () => ({ meta: (await load()).meta }),
  ]);
  const usage = await renderUsage(
    defineCommand({
      meta: { ...command.meta, name: path.join(" "), version: VERSION },
      args: cittyArgs(command),
      ...(subCommands.length > 0 && { subCommands: Object.fromEntries(subCommands) }),
    }),
  );
  const tail = command.serverCommand ? " -- <COMMAND> [ARGS…]" : "";
  // citty colours its text even in a pipe.
  const text = (colour ? usage : plainText(usage)).replace(/ +$/gm, "").replace(/^.*USAGE.*/m, (line) => line + tail);
  return `${text.trimEnd()}\n\nEXAMPLES\n\n${command.examples.map((example) => `  ${example}\n`).join("")}`;
}
