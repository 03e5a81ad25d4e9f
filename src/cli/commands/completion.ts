import { type Command, command } from "../command.ts";
import { allCommands } from "../command-tree.ts";
import { completionScript, SHELLS } from "../completion.ts";

export const completionFor = (root: Command) =>
  command({
    meta: { description: "Print a completion script for bash, zsh or fish" },
    positionals: [{ name: "shell", description: SHELLS.join(", "), choices: SHELLS }],
    examples: [
      'eval "$(reloaderoo completion bash)"    # in ~/.bashrc',
      'eval "$(reloaderoo completion zsh)"     # in ~/.zshrc, after compinit',
      "reloaderoo completion fish > ~/.config/fish/completions/reloaderoo.fish",
    ],
    async run({ positionals: [shell], host }) {
      host.stdout.write(completionScript(shell as (typeof SHELLS)[number], await allCommands(root)));
      return 0;
    },
  });
