import { basename } from "node:path";
import type { Command } from "../child/command.ts";
import { withoutNodeHook } from "./install.ts";

export type Runtime =
  /** `flagsAt` is where among the arguments Node's own flags go. `reads` are files that those flags name. */
  { kind: "node"; flagsAt: number; reads: string[] } | { kind: "python" };

export const nameOf = (word: string) =>
  basename(word.replaceAll("\\", "/"))
    .replace(/\.(exe|cmd)$/i, "")
    .toLowerCase();

/** These would act in the spare: run code, take a port, or keep our hook from working. */
const ACTS_EARLY =
  /^(-[epic]|--(eval|print|check|interactive|run|test|watch|inspect|debug|(experimental-)?permission|cpu-prof|heap-prof|prof)\b.*)$/;
const PRELOADS = /^(-r|--require|--import|--loader|--experimental-loader)$/;
const HARMLESS_PRELOAD = /^(tsx(\/(esm|cjs))?|source-map-support\/register)$/;
const READS_FILE = /^--(env-file(-if-exists)?|tsconfig)$/;
const TAKES_VALUE = /^(-C|--conditions|--title|--disable-warning|--input-type)$/;

/** The files that Node's flags name, or undefined when one of the flags rules a spare out. */
function readNodeFlags(words: string[]): string[] | undefined {
  const reads: string[] = [];
  for (let index = 0; words[index]?.startsWith("-"); index++) {
    const [flag = "", inline] = (words[index] as string).split(/=(.*)/s);
    const takesValue = [PRELOADS, READS_FILE, TAKES_VALUE].some((pattern) => pattern.test(flag));
    const value = (takesValue ? (inline ?? words[++index]) : undefined) ?? "";
    if (ACTS_EARLY.test(flag) || (PRELOADS.test(flag) && !HARMLESS_PRELOAD.test(value))) return undefined;
    if (READS_FILE.test(flag)) reads.push(value);
  }
  return reads;
}

function nodeFlagsAt({ program, args }: Command): number | undefined {
  const name = nameOf(program);
  if (name === "tsx") return 0;
  if (/^node(js)?$/.test(name)) return /(\.bin[\\/]tsx|tsx[\\/]dist[\\/]cli\.mjs)$/.test(args[0] ?? "") ? 1 : 0;
  const tsx = args.findIndex((word) => !/^(-y|--yes|--no-install|exec|--)$/.test(word));
  return /^(npx|npm|pnpm|yarn)$/.test(name) && args[tsx] === "tsx" ? tsx + 1 : undefined;
}

/** How a spare can be made for `command`, if it can. */
export function runtimeOf(command: Command): Runtime | undefined {
  const { program, args, env } = command;
  const flagsAt = nodeFlagsAt(command);
  if (flagsAt !== undefined) {
    const inherited = readNodeFlags(withoutNodeHook(env.NODE_OPTIONS).trim().split(/\s+/));
    const reads = args[flagsAt] === "watch" ? undefined : readNodeFlags(args.slice(flagsAt));
    return inherited && reads && { kind: "node", flagsAt, reads };
  }
  const name = nameOf(program);
  const isPython = /^(python[\d.]*|py)$/.test(name) || /[\\/]\.?venv[\\/](bin|Scripts)[\\/]/.test(program);
  return isPython || (/^(uv|poetry)$/.test(name) && args.includes("run")) ? { kind: "python" } : undefined;
}
