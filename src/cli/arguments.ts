import { parseArgs } from "node:util";
import { Failure } from "../base/failure.ts";
import { flagName, type Option, type Options, parseOptionValue } from "../config/option.ts";
import type { Command } from "./command.ts";

export interface Arguments {
  flags: Record<string, unknown>;
  positionals: string[];
  serverCommand: string[];
  /** The server's command came with no `--` before it. */
  isBare?: boolean;
  wantsHelp: boolean;
}

function tokenize(words: string[], table: Options) {
  const options = Object.fromEntries(
    Object.entries(table).map(([key, { hint, short }]) => [
      flagName(key),
      { type: hint ? ("string" as const) : ("boolean" as const), ...(short && { short }) },
    ]),
  );
  return parseArgs({ args: words, options, strict: false, allowPositionals: true, tokens: true }).tokens;
}

async function unknownFlag(typed: string, table: Options, commandName: string): Promise<Failure> {
  const { didYouMean } = await import("../base/nearest.ts");
  const known = Object.entries(table).flatMap(([key, { without }]) => [
    `--${flagName(key)}`,
    ...(without ? [`--no-${flagName(key)}`] : []),
  ]);
  const hint = typed.startsWith("--") ? didYouMean(typed, known) : "";
  return new Failure(`Unknown flag ${typed}.${hint || ` ${commandName} accepts: ${[...known, "--help"].join(", ")}`}`);
}

function readFlag(option: Option, name: string, value: string | undefined, isInline: boolean | undefined): unknown {
  const isNegated = name.startsWith("--no-");
  if (!option.hint || isNegated) {
    if (value !== undefined) throw new Failure(`${name} takes no value`);
    return option.hint ? undefined : !isNegated;
  }
  // A flag that lacks its value would otherwise swallow the next flag.
  if (value === undefined || (!isInline && /^--?[a-z]|^--$/i.test(value))) {
    throw new Failure(`${name} needs a value: <${option.hint}>`);
  }
  // The rest of an unquoted header would be shown in the next error, and is a secret.
  if (name === "--header" && value.trimEnd().endsWith(":"))
    throw new Failure(`${name} needs quotes: --header "Name: value"`);
  return parseOptionValue(option, name, value);
}

/** Reads a command's words strictly. Everything from the first `--` on is the server's, whatever it looks like. */
export async function readArguments(words: string[], command: Command, commandName: string): Promise<Arguments> {
  const table = command.options ?? {};
  const keys = new Map(Object.keys(table).map((key) => [flagName(key), key]));
  const read: Arguments = { flags: {}, positionals: [], serverCommand: [], wantsHelp: false };
  for (const token of tokenize(words, table)) {
    if (token.kind === "option-terminator") {
      read.serverCommand = words.slice(token.index + 1);
      break;
    }
    if (token.kind === "positional" && command.serverCommand === "bare") {
      read.serverCommand = words.slice(token.index);
      read.isBare = true;
      break;
    }
    if (token.kind === "positional") {
      read.positionals.push(token.value);
      continue;
    }
    if (token.name === "help" || token.name === "h") return { ...read, wantsHelp: true };
    const negated = keys.get(token.name.replace(/^no-/, ""));
    const key =
      keys.get(token.name) ?? (negated && (!table[negated]?.hint || table[negated].without) ? negated : undefined);
    if (!key) throw await unknownFlag(token.rawName, table, commandName);
    const option = table[key] as Option;
    if (option.shortAlone && words[token.index] === `-${option.short}` && !/^-?\d+$/.test(token.value ?? "")) {
      const rewritten = words.map((word, index) => (index === token.index ? (option.shortAlone as string) : word));
      return readArguments(rewritten, command, commandName);
    }
    const value = readFlag(option, `--${token.name}`, token.value, token.inlineValue);
    read.flags[key] = option.repeatable ? [read.flags[key] ?? [], value].flat() : value;
  }
  checkPositionals(read, command, commandName);
  return read;
}

function checkPositionals({ positionals, serverCommand }: Arguments, command: Command, commandName: string): void {
  const expected = command.positionals ?? [];
  const missing = expected[positionals.length];
  if (missing && !missing.optional) throw new Failure(`${commandName} needs <${missing.name}>: ${missing.description}`);
  for (const [index, { name, choices }] of expected.entries()) {
    const word = positionals[index];
    if (word && choices?.includes(word) === false)
      throw new Failure(`<${name}> must be one of ${choices.join(", ")} (got '${word}')`);
  }
  const extra = expected.at(-1)?.variadic ? undefined : positionals[expected.length];
  if (extra !== undefined) {
    const hint = /^https?:\/\//.test(extra) ? " A URL goes after --url." : " The server's command goes after --.";
    throw new Failure(`Unexpected argument '${extra}'.${command.serverCommand ? hint : ""}`);
  }
  if (serverCommand.length > 0 && !command.serverCommand) throw new Failure(`${commandName} takes no command after --`);
}
