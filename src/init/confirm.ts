import { createInterface } from "node:readline";
import { Writable } from "node:stream";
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

/** A line from the terminal, or nothing after Ctrl-C or Ctrl-D. */
export async function ask(
  { question, secret }: { question: string; secret: boolean },
  host: Host,
): Promise<string | undefined> {
  const prompt = `${question}: `;
  const output = secret ? new Writable({ write: (_chunk, _encoding, done) => done() }) : host.stderr;
  const answers = createInterface({ input: host.stdin, output, prompt, signal: host.signal, terminal: true });
  if (secret) host.stderr.write(prompt);
  answers.prompt();
  const { value } = await answers[Symbol.asyncIterator]().next();
  answers.close();
  if (secret || value === undefined) host.stderr.write("\n");
  return value;
}
