/** The ways to start a JavaScript server over the wanted transport, best first. */
import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../base/record.ts";
import { namedStrings } from "../files.ts";
import { HTTP_WORD, pickProgram, unscoped } from "./detected.ts";
import type { Folder } from "./folder.ts";
import { exportedFile, sourceOf } from "./package-json.ts";
import { type Entry, entryAt, entryOfScript, INSPECTOR } from "./script.ts";
import { publishedArguments } from "./server-json.ts";
import { SERVES_HTTP, servesHttp } from "./transports.ts";

type Scripts = Record<string, string | undefined>;

const USUAL_FILES = ["server", "index", "main"].flatMap((name) =>
  ["src/", ""].flatMap((dir) => ["ts", "mts", "js", "mjs", "cjs"].map((extension) => `${dir}${name}.${extension}`)),
);

const LISTENS = /\.listen\(|\bserve\(/;

/** Files that set up the transport come first: `index` may start a server that `server` only defines. */
export const usualEntries = (folder: Folder): Entry[] => {
  const files = USUAL_FILES.filter((file) => folder.has(file));
  const signs = folder.transport === "http" ? [LISTENS, SERVES_HTTP] : [/stdio/i];
  return [...signs.flatMap((sign) => files.filter((file) => sign.test(folder.text(file)))), ...files].map(entryAt);
};

const HTTP_VALUE = new RegExp(`(?<=^|=)${HTTP_WORD}$`, "i");
const HTTP_SWITCH = new RegExp(`^--${HTTP_WORD}(=|$)`, "i");
const ADDRESS_FLAG = /^--((http|sse)-)?(port|host)(=|$)/;
const ADDRESS_VARIABLE = /^((MCP|HTTP|SSE)_)*(PORT|HOST)$/;
const HTTP_VARIABLE = /(^|_)(HTTP|SSE)(_\w+)?=(true|1)$/i;

/** Rewrites `entry` to use stdio, and drops the arguments and variables that only HTTP needs. */
function overStdio(folder: Folder, entry: Entry): Entry {
  const { args } = entry;
  // Without an HTTP transport, a port is that of something else, such as a database.
  const hasHttp = () => servesHttp(folder, "javascript");
  const hasAddress =
    args.some((word) => HTTP_VALUE.test(word) || HTTP_SWITCH.test(word)) ||
    (args.some((word) => ADDRESS_FLAG.test(word)) && hasHttp());
  const isForHttp = (word: string, at: number) => {
    const before = args[at - 1] ?? "";
    if (word.startsWith("-")) return HTTP_SWITCH.test(word) || ADDRESS_FLAG.test(word);
    return !before.includes("=") && (ADDRESS_FLAG.test(before) || (HTTP_SWITCH.test(before) && /\d$/.test(word)));
  };
  const variables = Object.entries(entry.env).filter(
    ([name, value]) => !HTTP_VARIABLE.test(`${name}=${value}`) && !(ADDRESS_VARIABLE.test(name) && hasHttp()),
  );
  return {
    ...entry,
    args: args
      .filter((word, at) => !(hasAddress && isForHttp(word, at)))
      .map((word) => word.replace(HTTP_VALUE, "stdio")),
    env: Object.fromEntries(variables.map(([name, value]) => [name, value.replace(HTTP_VALUE, "stdio")])),
  };
}

const startFirst = (a: string, b: string) => Number(b.startsWith("start")) - Number(a.startsWith("start"));

/** Names such as `start`, `dev:stdio` and `mcp-inspect`, but not `test:stdio`. */
const STARTS_SERVER = /^((start|dev|serve|server|run|mcp|stdio|inspect|inspector)([:_-]|$))+$/;

/** Where `build` only stands for one of several builds, `start:x` needs `build:x`. */
function entryWithBuild(scripts: Scripts, name: string): Entry | undefined {
  const entry = entryOfScript(scripts, name);
  const buildScript = name.replace(/^[^:]*/, "build");
  const isAlias = /^(npm|pnpm|yarn|bun)( run)? build:[\w-]+$/.test(scripts.build ?? "");
  return entry && isAlias && scripts[buildScript] ? { ...entry, buildScript } : entry;
}

/** The script that is named for HTTP or passes such a word, with SSE last. Or else one whose own file listens. */
function httpScript(folder: Folder, scripts: Scripts): Entry | undefined {
  const starters = Object.keys(scripts)
    .filter((name) => /^(start|dev|serve|server|mcp|http|sse)\b/.test(name))
    .sort(startFirst)
    .flatMap((name) => {
      const entry = entryWithBuild(scripts, name);
      return entry ? { entry, words: [name, ...entry.args, ...Object.entries(entry.env).flat()].join(" ") } : [];
    });
  const saying = (word: RegExp) => starters.find(({ words }) => word.test(words));
  const listens = ({ entry: { file } }: (typeof starters)[0]) =>
    LISTENS.test(folder.text(sourceOf(folder, file) ?? file));
  return (saying(/streamable|http(?!s?:\/)/i) ?? saying(/\bsse\b/i) ?? starters.find(listens))?.entry;
}

/** The entry points of the scripts: one known to use the wanted transport, and `start` and `dev`. */
export function scriptEntries(folder: Folder, scripts: Scripts) {
  const entryOf = (name: string) => {
    const entry = entryWithBuild(scripts, name);
    return entry && folder.transport !== "http" ? overStdio(folder, entry) : entry;
  };
  const names = Object.keys(scripts)
    .filter((name) => STARTS_SERVER.test(name))
    .sort(startFirst);
  const mentionsStdio = (name: string) => {
    const { args = [], env = {} } = entryOfScript(scripts, name) ?? {};
    return [name, ...args, ...Object.entries(env).flat()].some((word) => /stdio/i.test(word));
  };
  // With --cli, the words after the server's are the inspector's own.
  const isInspected = (name: string) => INSPECTOR.test(scripts[name] ?? "") && !scripts[name]?.includes("--cli");
  // Where `start:http` adds nothing to `start`, HTTP is the default.
  const isHttpByDefault = isDeepStrictEqual(entryOfScript(scripts, "start"), entryOfScript(scripts, "start:http"));
  const first = (candidates: string[]) => candidates.map(entryOf).find(Boolean);
  const forStdio = [...names.filter(mentionsStdio), ...(isHttpByDefault && scripts["start:http"] ? ["start:cli"] : [])];
  return {
    wanted: folder.transport === "http" ? httpScript(folder, scripts) : first(forStdio),
    inspected: first(names.filter(isInspected)),
    start: entryOf("start"),
    dev: first(["dev", "mcp", "start:mcp", "dev:mcp"]),
  };
}

/** What the package names as its program. */
export function declaredEntries(folder: Folder, manifest: JsonObject) {
  const { name, bin, main, module } = namedStrings(manifest);
  const { wanted, inspected, start, dev } = scriptEntries(folder, namedStrings(manifest, "scripts"));
  const programs = namedStrings(manifest, "bin");
  const [only = bin, ...others] = new Set(Object.values(programs));
  const program =
    others.length === 0 ? only : programs[pickProgram(folder, Object.keys(programs), unscoped(name)) as string];
  const published = publishedArguments(folder, name);

  const sourceAt = (file: string) => sourceOf(folder, file) ?? file;
  /** `file` as the scripts start it, whether they run it or its source. */
  const asStarted = (path: string | undefined): Entry | undefined => {
    if (!path) return undefined;
    const bare = entryAt(path);
    const runsIt = (entry: Entry | undefined) => entry && sourceAt(entry.file) === sourceAt(bare.file);
    const withArguments = [inspected, start, dev].filter((entry) => entry?.args.length);
    const isPublished = path === program && published.length > 0;
    const script = (isPublished ? [start] : [wanted, ...withArguments, start]).find(runsIt);
    const own = [script, start].find((entry) => entry?.file === bare.file && entry.runtime) ?? bare;
    const env = script && script === wanted ? script.env : { ...(runsIt(start) && start?.env), ...script?.env };
    return { ...own, args: isPublished ? published : (script?.args ?? []), env };
  };
  const binary = asStarted(program);
  const separate = wanted && (!binary || sourceAt(wanted.file) !== sourceAt(binary.file)) ? wanted : undefined;
  // `bin` is what clients run, while `start` often serves HTTP.
  const entries = [
    separate,
    binary,
    start && { ...start, args: asStarted(start.file)?.args ?? [] },
    ...[main, exportedFile(manifest.exports), module].map(asStarted),
    dev,
    inspected,
  ];
  return entries.filter((entry) => entry !== undefined);
}
