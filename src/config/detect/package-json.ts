import { posix } from "node:path";
import { parseArgsStringToArgv } from "string-argv";
import * as v from "valibot";
import { pickProgram, unscoped } from "./detected.ts";
import { type Folder, lenient } from "./folder.ts";

const strings = lenient(v.record(v.string(), v.string()));

export const PackageJson = v.object({
  name: lenient(v.string()),
  packageManager: lenient(v.string()),
  bin: lenient(v.union([v.string(), v.record(v.string(), v.string())])),
  main: lenient(v.string()),
  module: lenient(v.string()),
  exports: v.optional(v.unknown()),
  scripts: lenient(v.record(v.string(), lenient(v.string()))),
  dependencies: strings,
  devDependencies: strings,
});
export type PackageJson = v.InferOutput<typeof PackageJson>;

const SCRIPT_FILE = /\.[cm]?[jt]sx?$/;
export const TYPESCRIPT_FILE = /\.[cm]?tsx?$/;

/** The server's file, with the words that the project's own start script puts around it. */
export interface Entry {
  file: string;
  runtime?: string;
  flags: string[];
  args: string[];
  /** Names of variables that the script sets, which a command without a shell cannot. */
  variables: string[];
}

export const entryAt = (file: string): Entry => ({ file: posix.normalize(file), flags: [], args: [], variables: [] });

const RUNTIME = /^(node|nodemon|tsx|ts-node(-esm|-dev)?|bun|deno)$/;
const TAKES_MODULE = /^(-r|--require|--import|--loader|--experimental-loader|--preload)$/;
/** A second watcher would restart the server behind the proxy's back. */
const SUBCOMMAND_OR_WATCHER = /^(run|watch|--watch.*|--hot)$/;

export function entryOfScript(script = ""): Entry | undefined {
  const words = parseArgsStringToArgv(script.split(/&&|;/).at(-1) ?? "");
  const runtimeAt = words.findIndex((word) => RUNTIME.test(word));
  const fileAt = words.findIndex(
    (word, at) =>
      at > runtimeAt && SCRIPT_FILE.test(word) && word[0] !== "-" && !TAKES_MODULE.test(words[at - 1] ?? ""),
  );
  if (runtimeAt < 0 || fileAt < 0 || words.some((word) => /[$|<>`]|^&$/.test(word))) return undefined;
  const runtime = words[runtimeAt] as string;
  const flags = /^(nodemon|ts-node)/.test(runtime) ? [] : words.slice(runtimeAt + 1, fileAt);
  return {
    ...entryAt(words[fileAt] as string),
    runtime,
    flags: flags.filter((flag, at) => !SUBCOMMAND_OR_WATCHER.test(flag) && flags[at - 1] !== "--watch-path"),
    args: words.slice(fileAt + 1),
    variables: words.slice(0, runtimeAt).flatMap((word) => /^(\w+)=/.exec(word)?.[1] ?? []),
  };
}

export function exportedFile(exports: unknown): string | undefined {
  if (typeof exports === "string") return exports;
  if (typeof exports !== "object" || exports === null) return undefined;
  const conditions = exports as Record<string, unknown>;
  return [".", "node", "import", "default", "require"].map((key) => exportedFile(conditions[key])).find(Boolean);
}

const USUAL_FILES = ["server", "index", "main"].flatMap((name) =>
  ["src/", ""].flatMap((dir) => ["ts", "mts", "js", "mjs", "cjs"].map((extension) => `${dir}${name}.${extension}`)),
);

/** `index` starts the server where a `server` beside it only defines one, so the file with the transport wins. */
export const usualEntries = (folder: Folder): Entry[] => {
  const files = USUAL_FILES.filter((file) => folder.has(file));
  return [...files.filter((file) => /stdio/i.test(folder.text(file))), ...files].map(entryAt);
};

/** What the package names as its program, best first. */
export function declaredEntries(folder: Folder, { name, bin = {}, main, module, exports, scripts }: PackageJson) {
  const started = entryOfScript(scripts?.start);
  const programs = typeof bin === "string" ? [bin] : [...new Set(Object.values(bin))];
  const program =
    typeof bin === "string" || programs.length <= 1
      ? programs[0]
      : bin[pickProgram(folder, Object.keys(bin), unscoped(name)) as string];
  const [binary, ...libraries] = [program, main, exportedFile(exports), module].map((file) =>
    file ? entryAt(file) : undefined,
  );
  // `bin` is what clients run, while `start` often serves HTTP. For one and the same file, `start` knows the flags.
  const entries = [
    binary?.file === started?.file ? started : binary,
    started,
    ...libraries,
    entryOfScript(scripts?.dev),
  ];
  return entries.filter((entry) => entry !== undefined);
}
