/** Reads the command line of a package's script. */
import { posix } from "node:path";
import { parseArgsStringToArgv } from "string-argv";

/** The server's file, with what the project's own script puts around it. */
export interface Entry {
  file: string;
  runtime?: string | undefined;
  flags: string[];
  args: string[];
  env: Record<string, string>;
  /** The script that builds it, if that is not `build`. */
  buildScript?: string;
}

export const entryAt = (file: string): Entry => ({ file: posix.normalize(file), flags: [], args: [], env: {} });

const SCRIPT_FILE = /^[^-].*\.[cm]?[jt]sx?$/;
const RUNTIME = /^(node|nodemon|tsx|ts-node(-esm|-dev)?|bun|deno)$/;
export const INSPECTOR = /@modelcontextprotocol\/inspector|\bmcp-inspector\b/;
const TAKES_MODULE = /^(-r|--require|--import|--loader|--experimental-loader|--preload)$/;
/** The flags of a watcher, which are dropped: it would restart the server without the proxy knowing. */
const WATCHER_FLAG =
  /^(run|watch|--watch.*|--hot|--(unstable-)?hmr|--(no-)?clear-screen|--(include|exclude|ignore))(=|$)/;
const WATCHER_TAKES_VALUE = /^--(watch-path|watch-kill-signal|include|exclude|ignore)$/;
const NODEMON_TAKES_VALUE = /^(--watch|-w|-i|--config)$/;
const WAITS_FOR_DEBUGGER = /^--inspect-(brk|wait)/;

/** The parser leaves the quotes of `key="a b"` in place. */
const wordsOf = (line: string) =>
  parseArgsStringToArgv(line).map((word) => word.replace(/^([\w-]+=)(["'])(.*)\2$/, "$1$3"));

const assignments = (words: string[]) =>
  Object.fromEntries(words.flatMap((word) => (/^\w+=/.test(word) ? [word.split(/=(.*)/s, 2)] : [])));

function entryOfCommand(words: string[]): Entry | undefined {
  const inspectorAt = words.findIndex((word) => INSPECTOR.test(word));
  const runtimeAt = words.findIndex((word) => RUNTIME.test(word));
  const startAt = runtimeAt < 0 ? inspectorAt : runtimeAt;
  if (startAt < 0) return undefined;
  const runtime = words[runtimeAt];
  // What the inspector sets is mostly a placeholder, which must not win over the user's own value.
  const env = assignments(words.slice(0, inspectorAt < 0 ? startAt : inspectorAt));
  const rest = words.slice(startAt + 1);

  const execAt = runtime === "nodemon" ? rest.findIndex((word) => /^(--exec|-x)$/.test(word)) : -1;
  const executed = execAt >= 0 && entryOfCommand([...wordsOf(rest[execAt + 1] ?? ""), ...rest.slice(execAt + 2)]);
  if (executed) return { ...executed, env: { ...env, ...executed.env } };

  const takesValue = [TAKES_MODULE, WATCHER_TAKES_VALUE, ...(runtime === "nodemon" ? [NODEMON_TAKES_VALUE] : [])];
  const fileAt = rest.findIndex(
    (word, at) => SCRIPT_FILE.test(word) && !takesValue.some((flag) => flag.test(rest[at - 1] ?? "")),
  );
  if (fileAt < 0) return undefined;
  const flags = /^(node|tsx|bun|deno)$/.test(runtime ?? "") ? rest.slice(0, fileAt) : [];
  const isDropped = (flag: string, at: number) =>
    WATCHER_FLAG.test(flag) || WAITS_FOR_DEBUGGER.test(flag) || WATCHER_TAKES_VALUE.test(flags[at - 1] ?? "");
  const args = rest.slice(fileAt + 1);
  // These programs consume the `--` themselves.
  const isWrapped = inspectorAt >= 0 || /^(nodemon|ts-node-dev)$/.test(runtime ?? "");
  return {
    ...entryAt(rest[fileAt] as string),
    runtime,
    flags: flags.filter((flag, at) => !isDropped(flag, at)),
    args: isWrapped ? args.filter((word) => word !== "--") : args,
    env,
  };
}

/** What the script `name` starts in the end, if that can be said without a shell. */
export function entryOfScript(scripts: Record<string, string | undefined>, name: string): Entry | undefined {
  const { [name]: script = "", ...others } = scripts;
  const commands = script.split(/&&|;/).map(wordsOf);
  const exported = commands.filter(([first]) => first === "export" || first === "set").flat();
  const words = commands.at(-1) ?? [];
  if ([...exported, ...words].some((word) => /[$|<>`]|^&$/.test(word))) return undefined;

  const managerAt = words.findIndex((word) => /^(npm|pnpm|yarn|bun|deno)$/.test(word));
  const [called = "", ...passed] = words
    .slice(managerAt + 1)
    .filter((word) => !/^(run|task|--|-s|--silent)$/.test(word));
  if (managerAt < 0 || !Object.hasOwn(others, called)) {
    const entry = entryOfCommand(words);
    return entry && { ...entry, env: { ...assignments(exported), ...entry.env } };
  }
  const entry = entryOfScript(others, called);
  const env = assignments([...exported, ...words.slice(0, managerAt)]);
  return entry && { ...entry, args: [...entry.args, ...passed], env: { ...env, ...entry.env } };
}
