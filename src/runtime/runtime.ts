import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgsStringToArgv } from "string-argv";
import { attempt } from "../base/attempt.ts";
import { asObject } from "../base/record.ts";
import { type Command, findProgram } from "../child/command.ts";
import { withoutNodeHook } from "./install.ts";

/** How a spare can be made for a command. */
export type Runtime =
  /** `entry` is the script as the command names it, and `reads` are the files that Node's flags name. */
  { kind: "node"; entry: string; reads: string[] } | { kind: "python" };

export const nameOf = (word: string) =>
  basename(word.replaceAll("\\", "/"))
    .replace(/\.(exe|cmd)$/i, "")
    .toLowerCase();

/** Empty for a file that cannot be read, which as a script could not run either. */
export function firstLineOf(path: string): string {
  const start = Buffer.alloc(256);
  attempt(() => {
    const descriptor = openSync(path, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
  });
  return start.toString().replace(/[\n\0].*/s, "");
}

/** These would act in the spare: run code, take a port, or keep our hook from working. */
const ACTS_EARLY =
  /^(-[epic]|--(eval|print|check|interactive|run|test|watch|inspect|debug|(experimental-)?permission|cpu-prof|heap-prof|prof)\b.*)$/;
const PRELOADS = /^(-r|--require|--import|--loader|--experimental-loader)$/;
const HARMLESS_PRELOAD = /^(tsx(\/(esm|cjs))?|source-map-support\/register)$/;
const READS_FILE = /^--(env-file(-if-exists)?|tsconfig)$/;
const TAKES_VALUE = /^(-C|--conditions|--title|--disable-warning|--input-type)$/;
/** A script with any of these does more than run one program. */
const SHELL_SYNTAX = /[&|;<>`$%(){}*?\\\n]/;

/** The first word after Node's flags, and the files that those name. Undefined when a flag rules a spare out. */
function readNodeFlags(words: string[]): { entry: string; reads: string[] } | undefined {
  const reads: string[] = [];
  let index = 0;
  for (; words[index]?.startsWith("-"); index++) {
    const [flag = "", inline] = (words[index] as string).split(/=(.*)/s);
    const takesValue = [PRELOADS, READS_FILE, TAKES_VALUE].some((pattern) => pattern.test(flag));
    const value = (takesValue ? (inline ?? words[++index]) : undefined) ?? "";
    if (ACTS_EARLY.test(flag) || (PRELOADS.test(flag) && !HARMLESS_PRELOAD.test(value))) return undefined;
    if (READS_FILE.test(flag)) reads.push(value);
  }
  return { entry: words[index] ?? "", reads };
}

/** The words of a package script that is one plain command, with no script before it. */
function scriptWords(name: string, cwd: string): string[] {
  const manifest = attempt(() => JSON.parse(readFileSync(join(cwd, "package.json"), "utf8").replace(/^\uFEFF/, "")));
  const { [name]: script, [`pre${name}`]: before } = asObject(asObject(manifest).scripts);
  return typeof script === "string" && !before && !SHELL_SYNTAX.test(script) ? parseArgsStringToArgv(script) : [];
}

/** The arguments that Node or tsx gets, through any launcher that does nothing else. */
function nodeArguments([program = "", ...args]: string[], cwd: string | undefined): string[] | undefined {
  const name = nameOf(program);
  if (name === "tsx") return args[0] === "watch" ? undefined : args;
  if (/^node(js)?$/.test(name))
    return /(\.bin[\\/]tsx|tsx[\\/]dist[\\/]cli\.mjs)$/.test(args[0] ?? "")
      ? nodeArguments(["tsx", ...args.slice(1)], cwd)
      : args;
  if (/^\w+=/.test(program)) return program.startsWith("NODE_OPTIONS=") ? undefined : nodeArguments(args, cwd);
  if (!/^(npx|npm|pnpm|yarn)$/.test(name)) return undefined;
  const at = args.findIndex((word) => !/^(-y|--yes|--no-install|--no|-s|--silent|exec|run|--)$/.test(word));
  const first = args[at] ?? "";
  if (first === "tsx" || first === "node") return nodeArguments(args.slice(at), cwd);
  // A script that runs another is not followed.
  return cwd && name !== "npx" ? nodeArguments(scriptWords(first, cwd), undefined) : undefined;
}

function runsPython(command: Command): boolean {
  const { program, args } = command;
  const name = nameOf(program);
  if (/^(uv|poetry)$/.test(name)) return args.includes("run");
  if (/^(python[\d.]*|py|fastmcp)$/.test(name) || /[\\/]\.?venv[\\/](bin|Scripts)[\\/]/.test(`/${program}`))
    return true;
  return /^#!.*\bpython[\d.]*\s*$/.test(firstLineOf(findProgram(command) ?? ""));
}

export function runtimeOf(command: Command): Runtime | undefined {
  const { program, args, env, cwd } = command;
  const words = nodeArguments([program, ...args], cwd);
  if (!words) return runsPython(command) ? { kind: "python" } : undefined;
  const inherited = readNodeFlags(withoutNodeHook(env.NODE_OPTIONS).trim().split(/\s+/));
  const own = readNodeFlags(words);
  return inherited && own?.entry ? { kind: "node", ...own } : undefined;
}
