import { createInterface } from "node:readline";
import type { Host } from "../cli/command.ts";

export const onTerminal = ({ stdin }: Host): boolean => "isTTY" in stdin && stdin.isTTY === true;

/** Enter means yes. Ctrl-C and Ctrl-D mean no. */
export async function confirm(question: string, { stdin, stderr, signal }: Host): Promise<boolean> {
  const answers = createInterface({ input: stdin, output: stderr, prompt: `${question} [Y/n] `, signal });
  try {
    answers.prompt();
    for await (const answer of answers) {
      if (/^\s*(y|yes)?\s*$/i.test(answer)) return true;
      if (/^\s*no?\s*$/i.test(answer)) return false;
      answers.prompt();
    }
    stderr.write("\n");
    return false;
  } finally {
    answers.close();
  }
}
