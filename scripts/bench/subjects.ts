import { fileURLToPath } from "node:url";

export type Words = [program: string, ...args: string[]];

/** A column of the table: the words that go before the server's command. */
export interface Subject {
  name: string;
  /** Only a contender takes reloaderoo's flags and subcommands, and only a contender is held to the targets. */
  role: "direct" | "floor" | "contender";
  prefix: string[];
}

export const nodeScript = (path: string): Words => [process.execPath, fileURLToPath(new URL(path, import.meta.url))];

export const SERVER = nodeScript("programs/server.js");

/** No shell runs the command, since it would be timed too. Quotes keep a word with spaces together. */
const splitWords = (command: string) =>
  [...command.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);

export const subjects = (command: string | undefined): Subject[] => [
  { name: "direct", role: "direct", prefix: [] },
  { name: "floor", role: "floor", prefix: nodeScript("programs/bare-relay.js") },
  { name: "reloaderoo", role: "contender", prefix: command ? splitWords(command) : nodeScript("../../dist/main.js") },
];

/** The command that puts the subject in front of the server. Only a contender gets `args`. */
export const commandFor = ({ role, prefix }: Subject, args: string[] = []) =>
  [...prefix, ...(role === "contender" ? [...args, "--"] : []), ...SERVER] as Words;
