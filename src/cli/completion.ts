import { flagName } from "../config/option.ts";
import type { CommandAt } from "./command-tree.ts";

export const SHELLS = ["bash", "zsh", "fish"] as const;

interface Flag {
  long: string;
  short?: string | undefined;
  description: string;
  takesValue: boolean;
  choices: readonly string[];
}

/** What may follow one sequence of subcommands. */
interface Context {
  /** The subcommands so far, each with a space before it. */
  at: string;
  words: { word: string; description: string }[];
  flags: Flag[];
}

const HELP_FLAG: Flag = { long: "help", short: "h", description: "Show the help", takesValue: false, choices: [] };

function flagsOf({ command }: CommandAt): Flag[] {
  const own = Object.entries(command.options ?? {}).map(([key, option]) => ({
    long: option.default === true ? `no-${flagName(key)}` : flagName(key),
    short: option.short,
    description: option.default === true ? `Do not: ${option.description}` : option.description,
    takesValue: option.hint !== undefined,
    choices: option.choices ?? [],
  }));
  const negated = Object.entries(command.options ?? {}).flatMap(([key, { without }]) =>
    without ? { long: `no-${flagName(key)}`, description: without, takesValue: false, choices: [] } : [],
  );
  return [...own, ...negated, HELP_FLAG];
}

function contextsOf(commands: CommandAt[]): Context[] {
  const proxy = commands.find(({ path }) => path[0] === "proxy") as CommandAt;
  return commands.map((each) => ({
    at: each.path.map((word) => ` ${word}`).join(""),
    words: [
      ...each.children.map(({ path, command }) => ({
        word: path.at(-1) as string,
        description: command.meta.description,
      })),
      ...(each.command.positionals?.[0]?.choices ?? []).map((word) => ({ word, description: "" })),
    ],
    // With no command, the flags are the proxy's.
    flags: flagsOf(each.path.length === 0 ? proxy : each),
  }));
}

const quoted = (contexts: Context[]) => contexts.flatMap(({ at }) => (at ? `"${at}"` : []));

/** Sets `choices` from `before` (the words so far), `previous` and `current`. Empty means file names. */
function choicesFunction(contexts: Context[]): string {
  const values = contexts.flatMap(({ at, flags }) =>
    flags
      .filter(({ takesValue }) => takesValue)
      .map(
        ({ long, short, choices }) =>
          `    "${at} --${long}"${short ? `|"${at} -${short}"` : ""}) choices="${choices.join(" ")}"; return ;;`,
      ),
  );
  const offers = contexts.map(({ at, words, flags }) => {
    const [names, longs] = [words.map(({ word }) => word), flags.map(({ long }) => `--${long}`)];
    return `    "${at}") [[ $current == -* ]] && choices="${longs.join(" ")}" || choices="${names.join(" ")}" ;;`;
  });
  return `_reloaderoo_choices() {
  local at="" word
  for word in "\${before[@]}"; do
    [[ $word == -- ]] && return
    case "$at $word" in ${quoted(contexts).join("|")}) at="$at $word" ;; esac
  done
  case "$at $previous" in
${values.join("\n")}
  esac
  case "$at" in
${offers.join("\n")}
  esac
}`;
}

const bash = (contexts: Context[]) => `${choicesFunction(contexts)}
_reloaderoo() {
  local choices="" current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]}
  local before=("\${COMP_WORDS[@]:1:COMP_CWORD-1}")
  _reloaderoo_choices
  COMPREPLY=($(compgen -W "$choices" -- "$current"))
}
complete -o default -F _reloaderoo reloaderoo
`;

const zsh = (contexts: Context[]) => `${choicesFunction(contexts)}
_reloaderoo() {
  local choices="" current=\${words[CURRENT]} previous=\${words[CURRENT-1]}
  local -a before=("\${(@)words[2,CURRENT-1]}")
  _reloaderoo_choices
  if [[ -n $choices ]]; then compadd -- \${=choices}; else _files; fi
}
compdef _reloaderoo reloaderoo
`;

function fish(contexts: Context[]): string {
  const text = (value: string) => `'${value.replace(/['\\]/g, "\\$&")}'`;
  const lines = contexts.flatMap(({ at, words, flags }) => {
    const here = `complete -c reloaderoo -n '__reloaderoo_at "${at}"'`;
    return [
      ...words.map(({ word, description }) => `${here} -f -a ${word} -d ${text(description)}`),
      ...flags.map(({ long, short, description, takesValue, choices }) => {
        const value = choices.length > 0 ? ` -x -a '${choices.join(" ")}'` : takesValue ? " -r" : "";
        return `${here} -l ${long}${short ? ` -s ${short}` : ""}${value} -d ${text(description)}`;
      }),
    ];
  });
  return `function __reloaderoo_at
    set -l at ""
    for word in (commandline -opc)[2..]
        test "$word" = -- && return 1
        contains -- "$at $word" ${quoted(contexts).join(" ")} && set at "$at $word"
    end
    test "$at" = "$argv[1]"
end
${lines.join("\n")}
`;
}

export const completionScript = (shell: (typeof SHELLS)[number], commands: CommandAt[]): string =>
  ({ bash, zsh, fish })[shell](contextsOf(commands));
