/** The ways to start a JavaScript server over stdio, best first. */
import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../base/record.ts";
import { namedStrings } from "../files.ts";
import { pickProgram, unscoped } from "./detected.ts";
import type { Folder } from "./folder.ts";
import { exportedFile, sourceOf } from "./package-json.ts";
import { type Entry, entryAt, entryOfScript, INSPECTOR } from "./script.ts";
import { publishedArguments } from "./server-json.ts";
import { servesHttp } from "./transports.ts";

type Scripts = Record<string, string | undefined>;

const USUAL_FILES = ["server", "index", "main"].flatMap((name) =>
  ["src/", ""].flatMap((dir) => ["ts", "mts", "js", "mjs", "cjs"].map((extension) => `${dir}${name}.${extension}`)),
);

/** Files that mention stdio come first: `index` may start a server that `server` only defines. */
export const usualEntries = (folder: Folder): Entry[] => {
  const files = USUAL_FILES.filter((file) => folder.has(file));
  return [...files.filter((file) => /stdio/i.test(folder.text(file))), ...files].map(entryAt);
};

const HTTP = "(sse|http|http-?stream(able)?|streamable(-?http)?)";
const HTTP_VALUE = new RegExp(`(?<=^|=)${HTTP}$`, "i");
const HTTP_SWITCH = new RegExp(`^--${HTTP}(=|$)`, "i");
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

/** Names such as `start`, `dev:stdio` and `mcp-inspect`, but not `test:stdio`. */
const STARTS_SERVER = /^((start|dev|serve|server|run|mcp|stdio|inspect|inspector)([:_-]|$))+$/;

/** The entry points of the scripts: those known to use stdio, and `start` and `dev`. */
export function scriptEntries(folder: Folder, scripts: Scripts) {
  const entryOf = (name: string) => {
    const entry = entryOfScript(scripts, name);
    return entry && overStdio(folder, entry);
  };
  const names = Object.keys(scripts)
    .filter((name) => STARTS_SERVER.test(name))
    .sort((a, b) => Number(b.startsWith("start")) - Number(a.startsWith("start")));
  const mentionsStdio = (name: string) => {
    const { args = [], env = {} } = entryOfScript(scripts, name) ?? {};
    return [name, ...args, ...Object.entries(env).flat()].some((word) => /stdio/i.test(word));
  };
  // With --cli, the words after the server's are the inspector's own.
  const isInspected = (name: string) => INSPECTOR.test(scripts[name] ?? "") && !scripts[name]?.includes("--cli");
  // Where `start:http` adds nothing to `start`, HTTP is the default.
  const isHttpByDefault = isDeepStrictEqual(entryOfScript(scripts, "start"), entryOfScript(scripts, "start:http"));
  const first = (candidates: string[]) => candidates.map(entryOf).find(Boolean);
  return {
    stdio: first([...names.filter(mentionsStdio), ...(isHttpByDefault && scripts["start:http"] ? ["start:cli"] : [])]),
    inspected: first(names.filter(isInspected)),
    start: entryOf("start"),
    dev: first(["dev", "mcp", "start:mcp", "dev:mcp"]),
  };
}

/** What the package names as its program. */
export function declaredEntries(folder: Folder, manifest: JsonObject) {
  const { name, bin, main, module } = namedStrings(manifest);
  const { stdio, inspected, start, dev } = scriptEntries(folder, namedStrings(manifest, "scripts"));
  const programs = namedStrings(manifest, "bin");
  const [only = bin, ...others] = new Set(Object.values(programs));
  const program = others.length === 0 ? only : programs[pickProgram(Object.keys(programs), unscoped(name)) as string];
  const published = publishedArguments(folder, name);

  const sourceAt = (file: string) => sourceOf(folder, file) ?? file;
  /** `file` as the scripts start it, whether they run it or its source. */
  const asStarted = (path: string | undefined): Entry | undefined => {
    if (!path) return undefined;
    const bare = entryAt(path);
    const runsIt = (entry: Entry | undefined) => entry && sourceAt(entry.file) === sourceAt(bare.file);
    const withArguments = [inspected, start, dev].filter((entry) => entry?.args.length);
    const isPublished = path === program && published.length > 0;
    const script = (isPublished ? [start] : [stdio, ...withArguments, start]).find(runsIt);
    const own = [script, start].find((entry) => entry?.file === bare.file && entry.runtime) ?? bare;
    const env = script && script === stdio ? script.env : { ...(runsIt(start) && start?.env), ...script?.env };
    return { ...own, args: isPublished ? published : (script?.args ?? []), env };
  };
  const binary = asStarted(program);
  const separateStdio = stdio && (!binary || sourceAt(stdio.file) !== sourceAt(binary.file)) ? stdio : undefined;
  // `bin` is what clients run, while `start` often serves HTTP.
  const entries = [
    separateStdio,
    binary,
    start && { ...start, args: asStarted(start.file)?.args ?? [] },
    ...[main, exportedFile(manifest.exports), module].map(asStarted),
    dev,
    inspected,
  ];
  return entries.filter((entry) => entry !== undefined);
}
