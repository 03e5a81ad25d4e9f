/** Reads as much of a POSIX shell's command line as can be understood without running it. */

const WORD = String.raw`(?:[\w@%+=:,./*?[\]~-]|'[^']*'|"[^"$\x60\\]*")+`;
const COMMAND = new RegExp(`${WORD}(?:[ \\t]+${WORD})*`, "g");
/** These are the shell's own, and act on the commands that follow. */
const SHELL_STATE =
  /^(\.|source|eval|exec|command|builtin|exit|return|cd|pushd|popd|export|readonly|declare|typeset|local|read|getopts|set|shopt|unset|shift|trap|umask|ulimit|alias|unalias|hash|time|if|for|while|until|case|function|select|\[\[)$/;
const ASSIGNMENT = /^\w+=/;

const quotedWordsOf = (command: string): string[] => command.match(new RegExp(WORD, "g")) ?? [];
const unquoted = (word: string) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2");

export const programOf = (command: string): string | undefined =>
  quotedWordsOf(command)
    .filter((word) => !ASSIGNMENT.test(word))
    .map(unquoted)[0];

/** The commands of `a && b`, if each would do the same in a shell of its own. */
export function splitAtAnd(line: string): string[] | undefined {
  const commands = line.match(COMMAND) ?? [];
  const isIndependent = (command: string) => {
    const program = programOf(command);
    return program !== undefined && !SHELL_STATE.test(program);
  };
  const isList = /^[ \t]*x([ \t]*&&[ \t]*x)*[ \t]*$/.test(line.replace(COMMAND, "x"));
  return isList && commands.every(isIndependent) ? commands : undefined;
}

/** The words of a single command, if the shell would do nothing to them but remove their quotes. */
export function plainWordsOf(line: string): string[] | undefined {
  if (splitAtAnd(line)?.length !== 1) return undefined;
  const words = quotedWordsOf(line);
  const expands = words.some((word) => /[*?[~]/.test(word.replace(/'[^']*'|"[^"]*"/g, "")));
  return expands || ASSIGNMENT.test(words[0] ?? "") ? undefined : words.map(unquoted);
}

/** Every word that could name a file, up to where a pattern begins. */
export const pathsNamedIn = (line: string): string[] =>
  quotedWordsOf(line).map((word) =>
    unquoted(word)
      .replace(/^[\w-]+=/, "")
      .replace(/[^/]*[*?[].*/s, ""),
  );
