/** Prompts and progress, for a person at a terminal. They go to stderr, since stdout may be piped. */
import type { Writable } from "node:stream";
import type { Host } from "./host.ts";
import { formatDuration, whenAborted } from "./time.ts";

const PROGRESS_EVERY_MS = 3000;
const CTRL_D = "\x04";

export const isTerminal = (stream: object): boolean => "isTTY" in stream && stream.isTTY === true;

export const takesColour = (stream: object, env: NodeJS.ProcessEnv): boolean =>
  isTerminal(stream) && !env.NO_COLOR && env.TERM !== "dumb";

/** Where to show progress, if anywhere. */
export const terminalOf = ({ stderr }: Host, quiet: boolean): Writable | undefined =>
  !quiet && isTerminal(stderr) ? stderr : undefined;

/** Loaded only when needed, since most commands never prompt. */
async function consolaOn(stream: Writable) {
  const stdout = stream as NodeJS.WriteStream;
  const { createConsola } = await import("consola");
  return createConsola({ stdout, level: 3 });
}

/** Shows every few seconds that some work is still going on. Returns a function that ends that. */
export function showProgress(terminal: Writable, label: string): () => void {
  const startedAt = performance.now();
  const show = async () =>
    (await consolaOn(terminal)).start(`${label}: ${formatDuration(performance.now() - startedAt)}`);
  const timer = setInterval(show, PROGRESS_EVERY_MS);
  return () => clearInterval(timer);
}

type PromptOptions = NonNullable<Parameters<Awaited<ReturnType<typeof consolaOn>>["prompt"]>[1]>;

/** The answer, or nothing after Ctrl-C or Ctrl-D. */
export async function prompt(
  message: string,
  options: PromptOptions,
  { stdin, stderr, signal }: Host,
): Promise<unknown> {
  const consola = await consolaOn(stderr);
  // consola draws a prompt on stdout whatever it is told, needs its size, and does not end it at Ctrl-D.
  const { write, columns, rows } = process.stdout;
  const size = { columns: process.stderr.columns || 1000, rows: process.stderr.rows || 1000 };
  Object.assign(process.stdout, { write: stderr.write.bind(stderr), ...size });
  const onKey = (key: string) => key === CTRL_D && stdin.emit("keypress", "\x03", { name: "c", ctrl: true });
  stdin.on("keypress", onKey);
  try {
    return await Promise.race([consola.prompt(message, { ...options, cancel: "undefined" }), whenAborted(signal)]);
  } finally {
    stdin.off("keypress", onKey);
    Object.assign(process.stdout, { write, columns, rows });
  }
}

/** As `prompt`, with nothing shown of the answer, which consola cannot do. */
export async function promptForSecret(message: string, { stdin, stderr, signal }: Host): Promise<string | undefined> {
  const lines = (await import("node:readline")).createInterface({ input: stdin, signal, terminal: true });
  stderr.write(message);
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  stderr.write("\n");
  return value;
}
